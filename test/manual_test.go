//go:build interop && linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
)

// givens are the steps that pages' scenes share.
const givens = `
echo 'warp weft warp' >in
cluster() {
	bobbin cluster start -D yarn.nodemanager.resource.cpu-vcores=4 -D yarn.nodemanager.resource.memory-mb=4096 "$@"
	export BOBBIN_CONF_DIR=$XDG_STATE_HOME/bobbin/cluster/client
}
myjob() { go -C "$ROOT" build -buildvcs=false -o "$PWD/myjob" ./examples/tutorial/step5; }
finished() { job=$(bobbin jar "$1" -detach in finished) && bobbin job -wait "$job"; }
# A job's copy of the SDK has its own test. The original's build is in Go's cache.
bobbin() {
	command bobbin "$@" || return
	[ "$1" != new ] || command go -C "$2" mod edit -replace "github.com/bobbin-mr/bobbin=$ROOT"
}
site() { echo "<configuration><property><name>$2</name><value>$3</value></property></configuration>" >"$1/bobbin-site.xml"; }
program() { printf '#!/bin/sh\n%s\n' "$2" >"$1"; }
`

// scenes holds, for each page, what its commands take to be there already.
var scenes = map[string]string{
	// The routes of installing have their own test, and the command is built already.
	"README.md": `mkdir docs; cp "$ROOT"/docs/*.md docs; cp "$ROOT/README.md" .
		make() { command make -n -C "$ROOT" "$@"; }
		go() { test -d "$ROOT/$2"; [ "$1" = install ] || bobbin "${@:3}"; }`,
	"docs/running.md": `cluster; myjob; finished ./myjob
		attempt=attempt_${job#job_}_m_000000_0
		job=$(bobbin streaming -background -input in -output slow -mapper "sh -c 'touch $PWD/started; sleep 600'")
		until [ -e started ]; do sleep 0.1; done
		program convert.sh 'test -f models/in'; tar -czf models.tgz in
		BOBBIN_CONF_DIR=$PWD`,
	"docs/streaming.md": `program m.py cat; program r.py cat`,
	"docs/storage.md": `mkdir books conf; cp in books/a.txt; cp in b.txt
		bobbin fs -mkdir -p hdfs://namenode:8020/; bobbin fs -put books hdfs://namenode:8020/books
		site conf fs.defaultFS "file://$PWD/dfs"; BOBBIN_CONF_DIR=$PWD/conf`,
	"docs/scheduler.md": `cluster
		sed -n '/^<configuration>/,/^<\/configuration>/p' "$ROOT/docs/scheduler.md" >capacity-scheduler.xml`,
	"docs/security.md": `cluster; finished wordcount; id=$(bobbin token create -user ada -json | jq -r .id)
		ln -s "$XDG_STATE_HOME/bobbin/cluster" keys`,
	"docs/rest.md": `cluster; myjob; finished wordcount; program run.sh true
		app=application_${job#job_} container=container_${job#job_}_01_000001`,
}

// cues holds what must happen just before a block that has some text.
var cues = map[string]string{
	"-recover":         `bobbin cluster stop; ln -s "$XDG_STATE_HOME/bobbin/cluster" keys; site keys/resourcemanager bobbin.data.dir "$PWD/keys/rm1"`,
	"-restoreSnapshot": `site keys/resourcemanager bobbin.data.dir "$PWD/empty"`,
	"-drain $node":     `bobbin cluster start; node=$(bobbin node -list | awk '/RUNNING/ { id = $1 } END { print id }')`,
}

var tutorialStep = regexp.MustCompile(`^from (examples/tutorial/step\d/main.go)$`)

// Each page's commands run in order in one shell, in a new folder and home.
func TestInteropManualsCommands(t *testing.T) {
	for name, page := range manualPages(t) {
		script, printed := pageScript(name, page)
		if script == "" {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			dir, home := openDir(t), openDir(t)
			t.Cleanup(func() {
				cluster := filepath.Join(home, "bobbin", "cluster")
				if _, err := os.Stat(cluster); err == nil {
					bobbin(t, dir, "cluster", "stop", "-dir", cluster).exits(t, 0)
				}
			})
			env := []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "ROOT=" + root, "HOME=" + home, "XDG_STATE_HOME=" + home, "BOBBIN_CONF_DIR=" + bin}
			for variable, value := range goEnvironment(t) {
				env = append(env, variable+"="+value)
			}
			places := []string{"=/data/", "=$PWD/", "http://127.0.0.1:8088/", "$(bobbin cluster status -json | jq -r '.[0].url')/"}
			if strings.Contains(script, "hdfs://") {
				s3 := servers.SharedS3(t)
				places, env = append(places, "hdfs://namenode:8020", servers.SharedHDFS(t).NewPath(), "s3a://bucket", s3.NewPath()), append(env, s3.Env()...)
			}
			shell := command(t, dir, "bash", "-euo", "pipefail", "-c", strings.NewReplacer(places...).Replace(givens+scenes[name]+"\nset -v\n"+script))
			shell.Env = env
			shell.exits(t, 0)
			for file, lines := range printed {
				text := readFile(t, home, file)
				rest := " " + strings.Join(strings.Fields(text), " ") + " "
				for _, line := range lines {
					_, after, found := strings.Cut(rest, " "+line+" ")
					if rest = " " + after; !found {
						t.Fatalf("the page shows %q, which is missing or out of order in:\n%s", line, text)
					}
				}
			}
		})
	}
}

// pageScript returns a page's commands, and the lines that it says they print, by the file in $HOME that gets those.
func pageScript(name, page string) (script string, printed map[string][]string) {
	printed = map[string][]string{}
	for i, b := range blocksOf(page) {
		if step := tutorialStep.FindStringSubmatch(b.mark); step != nil && name == "docs/tutorial.md" {
			script += fmt.Sprintf("cp \"$ROOT/%s\" count/main.go\n", step[1])
		}
		if b.mark != "" {
			continue
		}
		for text, cue := range cues {
			if strings.Contains(b.text, text) {
				script += cue + "\n"
			}
		}
		switch b.language {
		case "sh":
			script += b.text
		case "console":
			file := fmt.Sprint("printed", i)
			script += "{\n"
			for line := range strings.Lines(b.text) {
				if typed, ok := strings.CutPrefix(line, "$ "); ok {
					script += typed
				} else {
					printed[file] = append(printed[file], strings.Join(strings.Fields(line), " "))
				}
			}
			script += fmt.Sprintf("} 2>&1 | tee \"$HOME/%s\"\n", file)
		}
	}
	return script, printed
}
