//go:build unix

package test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

var keepStore = flag.String("keep-store", "", "add this build's data folder to testdata/stores, under this `name`")

// Each file in testdata/stores is a resource manager's data folder, as an earlier
// build left it after writeStore. None is ever changed or removed.
func TestEveryEarlierDataFolderOpens(t *testing.T) {
	t.Parallel()
	if *keepStore != "" {
		writeStore(t, filepath.Join(root, "test", "testdata", "stores", *keepStore+".tar.gz"))
	}
	stores, _ := filepath.Glob(filepath.Join(root, "test", "testdata", "stores", "*.tar.gz"))
	testkit.Equal(t, len(stores) > 0, true)
	for _, store := range stores {
		c := openStore(t, store)
		apps, err := c.Applications(t.Context())
		testkit.Must(t, err)
		var outcomes []string
		for _, a := range apps {
			outcomes = append(outcomes, a.Name+" "+a.User+" "+a.FinalStatus)
		}
		testkit.Equal(t, outcomes, []string{"wordcount keeper SUCCEEDED", "count keeper FAILED", "sleep keeper KILLED"})
		c.bobbin("job", "-wait", apps[0].ID).exits(t, 0, "Map output records=3")
		c.bobbin("job", "-wait", apps[1].ID).exits(t, 1, "told to fail")
		testkit.Equal(t, c.attempts(apps[0].ID)[1].Counters.Get("Map-Reduce Framework", "Reduce output records"), 2)
		c.site(named("rm")).get("/ws/v1/history/mapreduce/jobs/"+apps[0].Job.ID+"/conf", 200, "kept-value")
		testkit.Files{"in": "weft\n"}.Write(t, c.work)
		c.bobbin("jar", "wordcount", "in", "out").exits(t, 0)
	}
}

func writeStore(t *testing.T, path string) {
	c := startCluster(t, 1, 1, "-Dbobbin.resourcemanager.snapshot.entries=8")
	testkit.Files{"in": "warp weft warp\n", "bad": "FAIL\n"}.Write(t, c.work)
	record, token, err := c.CreateToken(t.Context(), "keeper", creds.Admin, nil, creds.Lifetime)
	testkit.Must(t, err)
	as(token, c.bobbin("jar", "wordcount", "-Dkept.word=kept-value", "in", "out")).exits(t, 0)
	as(token, c.job("count", "bad", "failed")).exits(t, 1)
	eventually(t, "there is a snapshot", func() bool {
		snapshots, _ := filepath.Glob(filepath.Join(c.dir, "rm1", "raft", "snapshots", "*[0-9]"))
		return len(snapshots) > 0
	})
	c.bobbin("application", "-kill", as(token, c.bobbin("run", "-detach", "--", "sleep", "600")).text(t)).exits(t, 0)
	bobbin(t, c.work, "cluster", "stop", "-dir", c.dir).exits(t, 0)
	identity := regexp.MustCompile(`"machine":"\w+"`).ReplaceAllString(readFile(t, c.dir, "rm1", "identity.json"), `"machine":"another"`)
	testkit.Files{"rm1/token-id": record.ID, "rm1/identity.json": identity}.Write(t, c.dir)
	command(t, c.dir, "find", "rm1/content", "-size", "+1000k", "-delete").exits(t, 0) // the executables, which no job needs
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	command(t, c.dir, "tar", "-czf", path, "--exclude=peers", "rm1").exits(t, 0)
}

// openStore starts a cluster on a kept data folder. No keys are kept with that, so it is given the new cluster's.
func openStore(t *testing.T, path string) *cluster {
	c := startCluster(t, 1, 1)
	bobbin(t, c.work, "cluster", "stop", "-dir", c.dir).exits(t, 0)
	var own struct{ Cluster string }
	testkit.Must(t, json.Unmarshal([]byte(readFile(t, c.dir, "rm1", "identity.json")), &own))
	c.wipe("rm1", "nm1")
	command(t, c.dir, "tar", "-xzf", path, "--no-same-owner").exits(t, 0)
	bundle, err := creds.LoadBundle(filepath.Join(c.dir, "resourcemanager"), creds.ResourceManager)
	testkit.Must(t, err)
	keys, keysErr := bundle.Keys()
	token, err := keys.Sign(&wire.Token{Id: strings.TrimSpace(readFile(t, c.dir, "rm1", "token-id")), Expires: time.Now().Add(time.Hour).UnixMilli()})
	testkit.Must(t, errors.Join(keysErr, err))
	identity := regexp.MustCompile(`"cluster":"\w+"`).ReplaceAllString(readFile(t, c.dir, "rm1", "identity.json"), `"cluster":"`+own.Cluster+`"`)
	testkit.Files{"rm1/identity.json": identity, "client/token": token}.Write(t, c.dir)
	c.start()
	c.Client = c.connect("")
	return c
}
