package streaming

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/view"
)

func TestSplitsCommands(t *testing.T) {
	for command, want := range map[string]string{
		`a"b c"d`: "a|b c|d", `cut -F','`: "cut|-F|,", `x ''`: "x", "a\tb  c": "a\tb|c", `sh -c 'echo "a b" \'`: `sh|-c|echo "a b" \`, `x "open`: "x|open",
	} {
		testkit.Equal(t, strings.Join(splitCommand(command), "|"), want)
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(`python3 -u "my job.py" 'a"b'`)
	f.Fuzz(func(t *testing.T, command string) {
		words := splitCommand(command)
		bare := strings.NewReplacer(" ", "", `"`, "", "'", "")
		if slices.Contains(words, "") || bare.Replace(strings.Join(words, "")) != bare.Replace(command) || len(files(words)) > len(words) {
			t.Fatalf("got %q", words)
		}
	})
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\n\r\r\nd", uint16(1))
	f.Add(strings.Repeat("warp\r\n", 2000), uint16(5000))
	f.Fuzz(func(t *testing.T, text string, size uint16) {
		var got strings.Builder
		c := lineCutter{limit: len(text), take: func(line string) error {
			_, err := got.WriteString(line + "\n")
			return err
		}}
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			testkit.Must(t, c.write(piece))
		}
		testkit.Must(t, c.flush())
		want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
		if want != "" && !strings.HasSuffix(want, "\n") {
			want += "\n"
		}
		testkit.Equal(t, got.String(), want)
	})
}

func TestRecordsCostNoAllocation(t *testing.T) {
	k, _ := keysWith("-k1,1 -k2,2nr")
	coder, c, block := k.newCoder(3), &script{after: "\t", between: "\t", fields: 2}, []byte(nil)
	lines := &lineCutter{limit: 100, take: func(line string) error {
		key, value := coder.encode(c.record(line))
		key, value = k.decode(view.Bytes(key), view.Bytes(value))
		block = c.appendRecord(block[:0], key, value)
		return nil
	}}
	text := []byte(strings.Repeat("warp\t12\tweft\n", 1000))
	testkit.Equal(t, testing.AllocsPerRun(3, func() { _ = lines.write(text) }), 0.0)
	testkit.Equal(t, string(block), "warp\t12\tweft\n")
}

func TestReadsCounters(t *testing.T) {
	for line, want := range map[string]string{"counter: g,c d,-3 ": "g c d -3", "counter:g,c, 1": "", "counter:g,c,d,1": "", "counter:g,1": "", "g,c,1": ""} {
		got := ""
		if group, name, n, ok := parseCounter(line); ok {
			got = fmt.Sprintln(group, name, n)
		}
		testkit.Equal(t, strings.TrimSpace(got), want)
	}
}

func FuzzSmallParsers(f *testing.F) {
	for _, seed := range []string{"#!/usr/bin/env python3\n", "6,1-3,8-", "counter:g,c,1", "LongValueSum:a\t1", "ValueHistogram:a\tb\t2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if words, _ := parseFirstLine(text, "x"); slices.Contains(words, "") || len(words) > 2 {
			t.Fatalf("the interpreter is %q", words)
		}
		if list, err := parseFieldList(text); err == nil && len(list.join(nil, []string{"a"}, ",")) > 4*maxSelected+10 {
			t.Fatalf("%d fields are selected", len(list.fields))
		}
		if group, name, _, ok := parseCounter(text); ok && !strings.Contains(text, group+","+name+",") {
			t.Fatalf("the counter is %q of %q", name, group)
		}
		key, value, _ := strings.Cut(text, "\t")
		_ = aggregate(task{}, func(put sink) error { return put(key, value) }, func(id, _ string) error {
			testkit.Equal(t, strings.HasSuffix(key, ":"+id), true)
			return nil
		})
	})
}

func TestInheritsNoCredential(t *testing.T) {
	kept := []string{"PATH=/bin", "PYTHONPATH=x", "HOME=/h", "KEYBOARD=us", "TOKENIZERS_PARALLELISM=1", "BOBBIN_CONF_DIR=c"}
	testkit.Equal(t, inherited(append([]string{
		"BOBBIN_TOKEN=x", "BOBBIN_MASTER_PIN=x", "AWS_SECRET_ACCESS_KEY=x", "AWS_ACCESS_KEY_ID=x", "AWS_SESSION_TOKEN=x", "PGPASSWORD=x", "MYSQL_PWD=x",
		"SSH_AUTH_SOCK=x", "SOME_APIKEY=x", "DATABASE_URL=postgres://a:b@host/db",
	}, kept...)), kept)
}
