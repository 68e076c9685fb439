package conf

import (
	"flag"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func FuzzSiteFileRoundTrip(f *testing.F) {
	notXML := regexp.MustCompile(`[^\t\n\r -\x{fffd}\x{10000}-\x{10ffff}]`)
	f.Add("k", " <a>&amp;]]>\r\n")
	f.Add("mapred.reduce.tasks", "${织}")
	f.Fuzz(func(t *testing.T, key, value string) {
		if both := key + " " + value; key == "" || value == "" || key != strings.TrimSpace(key) || !utf8.ValidString(both) || notXML.MatchString(both) {
			t.Skip("a site file cannot hold it")
		}
		root, err := parseXML(strings.NewReader(string(SiteFile(key, value))))
		testkit.Must(t, err)
		s := new(Settings)
		testkit.Must(t, (&loader{settings: s}).apply("file", root))
		testkit.Equal(t, s.entries, map[string]Entry{Canonical(key): {Value: value, Source: "file"}})
	})
}

// includesAPath reports whether loading would open a file in another folder.
func includesAPath(e element) bool {
	return strings.ContainsAny(e.part("href"), `/\:`) || slices.ContainsFunc(e.Children, includesAPath)
}

func FuzzSiteFileInAnyEncoding(f *testing.F) {
	path := filepath.Join(f.TempDir(), "core-site.xml")
	f.Add(site(property("k", "é"), `<property name="e" value="v" final="true"/>`))
	f.Add(site(`<xi:include href="absent.xml"><xi:fallback>` + property("k", "v") + `</xi:fallback></xi:include>`))
	f.Add(`<?xml version="1.0" encoding="gbk"?><configuration><include href="core-site.xml"/></configuration>`)
	f.Fuzz(func(t *testing.T, text string) {
		load := func(content string) (map[string]Entry, error) {
			if root, _ := parseXML(strings.NewReader(content)); includesAPath(root) {
				t.Skip("it would read outside the test's folder")
			}
			testkit.Files{filepath.Base(path): content}.Write(t, filepath.Dir(path))
			s := new(Settings)
			err := s.addFile(path)
			return s.entries, err
		}
		if entries, _ := load(text); entries[""] != (Entry{}) {
			t.Fatal("a setting has no name")
		}
		text = strings.ToValidUTF8(text, "?")
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		testkit.Must(t, err)
		want, wantErr := load("\ufeff" + text)
		got, gotErr := load(wide)
		testkit.Equal(t, []any{got, gotErr == nil}, []any{want, wantErr == nil})
	})
}

func FuzzVariables(f *testing.F) {
	f.Add("${a}/${b}/${c}", "${b}${b}", "${a}")
	f.Add("$${a}}${ a}${}${${a}}", "${a}", "")
	f.Add("${env.BOBBIN_UNSET:-d}${mapred.local.dir}", "", "")
	f.Fuzz(func(t *testing.T, value, a, b string) {
		s := &Settings{entries: map[string]Entry{"k": {Value: value}, "a": {Value: a}, "b": {Value: b, Literal: true}}}
		// The reference works from the left, and puts each variable's text before what is still to do.
		want, spent := "", 0
		for todo := []string{value}; len(todo) > 0 && spent <= maxSubstitutions; {
			before, after, opened := strings.Cut(todo[0], "${")
			name, rest, closed := strings.Cut(after, "}")
			system, isSystem := systemVariable(name)
			entry, isSet := s.Entry(name)
			switch want += before; {
			case !opened:
				todo = todo[1:]
			case !closed || strings.ContainsAny(name, "${ \t\n\f\r") || !isSystem && !isSet:
				want, todo[0] = want+"${", after
			case isSystem:
				want, todo[0] = want+system, rest
			case entry.Literal:
				want, todo[0], spent = want+entry.Value, rest, spent+1
			default:
				todo, spent = append([]string{entry.Value, rest}, todo[1:]...), spent+1
			}
		}
		if got, _, err := s.lookup("k"); spent > maxSubstitutions {
			testkit.Fails(t, err, "cycle")
		} else {
			testkit.Equal(t, []any{got, err}, []any{want, nil})
		}
	})
}

func FuzzParseInt(f *testing.F) {
	number := regexp.MustCompile(`^(?:([-+]?[0-9]+)|(-?)0[xX]([0-9a-fA-F]+))$`)
	for _, seed := range []string{" 010 ", "-0X1f", "9223372036854775808", "-0x8000000000000000", "0b1", "1_0", "0x1_0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, ok := new(big.Int), false
		if match := number.FindStringSubmatch(strings.TrimSpace(s)); match != nil && match[1] != "" {
			_, ok = want.SetString(match[1], 10)
		} else if match != nil {
			_, ok = want.SetString(match[2]+match[3], 16)
		}
		if got, err := ParseInt(s); ok && want.IsInt64() {
			testkit.Equal(t, []any{got, err}, []any{want.Int64(), nil})
		} else {
			testkit.Fails(t, err, "whole number")
		}
	})
}

func FuzzAddresses(f *testing.F) {
	for _, seed := range []string{"a, b:1,,", "::1,[::1],[fe80::1%eth0]:2", "a:65536", "http://a", "[:", "a:1:2", "[\ta]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		items, _ := ResourceManagers.parse(s)
		for _, item := range items {
			host, _, err := net.SplitHostPort(item)
			testkit.Must(t, err)
			if strings.Contains(host, ":") {
				_, err = netip.ParseAddr(host)
				testkit.Must(t, err)
			}
		}
		again, err := ResourceManagers.parse(strings.Join(items, ","))
		testkit.Must(t, err)
		testkit.Equal(t, again, items)
	})
}

func FuzzParseFlags(f *testing.F) {
	for _, seed := range []string{"-D k=v --on=false a b", "-Dk=v a -conf f", "a --on - -sep -- b -- -on", "-sep"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		declare := func() (*flag.FlagSet, func() []any) {
			flags := flag.NewFlagSet("", flag.ContinueOnError)
			flags.SetOutput(io.Discard)
			o, on, separator := NewOptions(flags), flags.Bool("on", false, ""), flags.String("sep", "", "")
			return flags, func() []any { return []any{o.dir, o.files, o.defines, *on, *separator} }
		}
		args := strings.Split(line, " ")
		flags, got := declare()
		rest, err := ParseFlags(flags, append([]string{"first"}, args...))
		if err == nil && flags.NArg() > 0 {
			t.Fatalf("%q were dropped", flags.Args())
		}
		// Where the flags come first, package flag is the reference.
		plain, want := declare()
		if plain.Parse(args) == nil && !slices.ContainsFunc(plain.Args(), func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
			testkit.Equal(t, append(got(), rest, err), append(want(), append([]string{"first"}, plain.Args()...), nil))
		}
	})
}

func FuzzSizesAndUmasks(f *testing.F) {
	f.Add("64M", uint16(0o027))
	f.Add("u=rwx,go=", uint16(0))
	f.Fuzz(func(t *testing.T, text string, bits uint16) {
		if n, err := byteSize(1, 1<<40).parse(text); err == nil && (n < 1 || n > 1<<40) {
			t.Errorf("%q is the size %d", text, n)
		}
		if mask, err := parseUmask(text); err == nil && mask > 0o777 {
			t.Errorf("%q is the umask %o", text, mask)
		}
		size, err := byteSize(0, 1<<40).parse(fmt.Sprint(bits, "M"))
		testkit.Equal(t, []any{size, err}, []any{int64(bits) << 20, nil})
		want := os.FileMode(bits) & os.ModePerm
		allowed := (^want & os.ModePerm).String()
		mask, err := parseUmask(strings.ReplaceAll("u="+allowed[1:4]+",g="+allowed[4:7]+",o="+allowed[7:], "-", ""))
		testkit.Equal(t, []any{mask, err}, []any{want, nil})
	})
}
