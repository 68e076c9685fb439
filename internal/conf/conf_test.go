package conf

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func property(name, value string) string {
	return "<property><name> " + name + " </name><value>" + value + "</value></property>"
}

func site(properties ...string) string {
	return `<?xml version="1.0"?><configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + strings.Join(properties, "\n") + "</configuration>"
}

func load(t *testing.T, files testkit.Files, args ...string) (*Settings, error) {
	t.Chdir(t.TempDir())
	files["conf/README"] = "not a site file"
	files.Write(t, ".")
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	options := NewOptions(flags)
	if _, err := ParseFlags(flags, append(args, "-config", "conf")); err != nil {
		return nil, err
	}
	return options.Load()
}

func TestLaterSourcesWin(t *testing.T) {
	s, err := load(t, testkit.Files{
		"conf/core-site.xml": site(property("a", "core"), property("b", "core"), property("empty", "core"),
			`<property><name>locked</name><value>core</value><final>true</final></property>`, `<property name="e" value="core" final="true"/>`),
		"conf/mapred-site.xml": site(property("b", "mapred"), property("c", "mapred"), property("empty", ""), property("mapred.reduce.tasks", "0x10")),
		"conf/bobbin-site.xml": site(property("c", "bobbin"), property("d", "bobbin"), property("locked", "bobbin")),
		"job.xml":              site(property("d", "job"), property("f", "job"), property("locked", "job")),
	}, "-Df=flag=1", "-conf", "job.xml", "--D", "e=flag")
	testkit.Must(t, err)
	for key, want := range map[string]string{
		"a": "core", "b": "mapred", "c": "bobbin", "d": "job", "e": "flag", "f": "flag=1", "empty": "core", "locked": "core",
	} {
		got, _ := s.Lookup(key)
		testkit.Equal(t, key+"="+got, key+"="+want)
	}
	testkit.Equal(t, Reduces.Get(s), 16)
	testkit.Equal(t, Reduces.Source(s), filepath.Join("conf", "mapred-site.xml"))
	testkit.Equal(t, Framework.Get(s), "local")
}

func TestSiteFilesAsPeopleSaveThem(t *testing.T) {
	body := "<configuration>\r\n<!-- note -->" + property("k", "é") + "</configuration>"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + body)
	testkit.Must(t, err)
	for _, text := range []string{
		"\ufeff" + body, utf16, `<?xml version="1.0" encoding="ISO-8859-1"?>` + strings.Replace(body, "é", "\xe9", 1),
		site(`<xi:include href="more.xml"/>`), site(`<xi:include href="absent.xml"><xi:fallback>` + property("k", "é") + `</xi:fallback></xi:include>`),
	} {
		s, err := load(t, testkit.Files{"conf/core-site.xml": text, "conf/more.xml": body})
		testkit.Must(t, err)
		testkit.Equal(t, s.Shown("k"), "é")
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"<configuration>\n<property></configuration>": "line 2",
		"":                        "no <configuration>",
		site("<setting/>"):        "<setting>",
		site(property("", "one")): "no <name>",
		site(`<xi:include href="core-site.xml"/>`): "include itself",
	} {
		_, err := load(t, testkit.Files{"conf/core-site.xml": text})
		testkit.Fails(t, err, "core-site.xml", want)
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("FULL", "x")
	t.Setenv("EMPTY", "")
	s := new(Settings)
	s.Set("base", Entry{Value: "/${env.FULL}"})
	s.Set("raw", Entry{Value: "${base}", Literal: true})
	for value, want := range map[string]string{
		"${base}/${unknown}/${raw}": "/x/${unknown}/${base}", "${env.EMPTY:-a-b}": "a-b", "${env.EMPTY-d}": "",
		"${env.BOBBIN_UNSET-d}": "d", "${env.BOBBIN_UNSET}": "${env.BOBBIN_UNSET}",
	} {
		s.Set("k", Entry{Value: value})
		testkit.Equal(t, s.Shown("k"), want)
	}
	s.Set("hadoop.tmp.dir", Entry{Value: "${mapred.local.dir}"})
	testkit.Fails(t, s.Check(), "cycle")
}

func TestMalformedValuesAreErrors(t *testing.T) {
	testkit.Must(t, new(Settings).Check())
	for setting, want := range map[string]string{
		"mapred.reduce.tasks=two": "whole number", "mapreduce.job.reduces=-1": "from 0", "mapreduce.output.overwrite=yes": "true or false",
		"framework.name=spark": "local or yarn", "mapreduce.local.memory.mb=63": "from 64", "mapreduce.local.memory.mb=2g": "whole number",
		"mapreduce.input.encoding=klingon": "gbk", "mapreduce.output.basename=../x": "file name",
	} {
		s, err := load(t, testkit.Files{}, "-D", setting)
		testkit.Must(t, err)
		testkit.Fails(t, s.Check(), want, FromFlag)
	}
	_, err := load(t, testkit.Files{}, "-D", "no.value")
	testkit.Fails(t, err, "key=value")
}

func TestNearMisses(t *testing.T) {
	for key, want := range map[string]string{
		"mapreduce.job.reducers": "mapreduce.job.reduces", "mapreduce.job.reduce": "mapreduce.job.reduces", "framwork.name": "framework.name",
		"fs.defaultfs": "fs.defaultFS", "mapred.reduce.task": "mapred.reduce.tasks", "grep.patern": "grep.pattern",
		"mapreduce.job.maps": "", "mapreduce.job.reduces": "", "my.own.key": "", "dfs.replication": "", "mapreduce.job.tags": "",
	} {
		testkit.Equal(t, Suggest(key, "grep.pattern"), want)
	}
}

func TestFlagsMayFollowArguments(t *testing.T) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	on, separator := flags.Bool("on", false, ""), flags.String("sep", "", "")
	rest, err := ParseFlags(flags, []string{"a", "--on", "-", "-sep", "--", "b", "--", "-on"})
	testkit.Must(t, err)
	testkit.Equal(t, []any{rest, *on, *separator}, []any{[]string{"a", "-", "b", "-on"}, true, "--"})
}
