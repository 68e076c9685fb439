//go:build interop && linux

package test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage/storagetest"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// withAWS gives a process a home of its own, and no AWS variables but these.
func withAWS(home string, variables []string, p *process) *process {
	env := slices.DeleteFunc(p.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "AWS_") })
	p.Env = slices.Concat(env, []string{"HOME=" + home, "XDG_CACHE_HOME=" + home}, variables)
	return p
}

func TestInteropJobsRunBetweenHDFSAndS3(t *testing.T) {
	t.Parallel()
	hdfs, s3, c := storagetest.OnHDFS(t), storagetest.OnS3(t), startCluster(t, 1, 2)
	text := strings.Repeat("warp weft  loom\nshuttle warp\n", 100_000)
	testkit.Files{"in/a": text, "in/b": "bobbin\n", "in/_hidden": "x"}.Write(t, c.work)
	hdfs.Write("in", testkit.Read(t, filepath.Join(c.work, "in")))
	bobbin(t, c.work, "jar", "wordcount", "-Dmapreduce.job.reduces=3", "in", "want").exits(t, 0)
	want := testkit.Read(t, filepath.Join(c.work, "want"))

	for _, mode := range []string{"local", "yarn"} {
		run := func(program *process) *process {
			program.Args = append(program.Args, "-Dframework.name="+mode, "-Dmapreduce.map.maxattempts=1", "-Dmapreduce.reduce.maxattempts=1")
			return withAWS(c.work, servers.SharedS3(t).Env(), program)
		}
		count := func(args ...string) *process { return run(c.bobbin(append([]string{"jar", "wordcount"}, args...)...)) }
		p := count("-Dmapreduce.job.reduces=3", hdfs.Path("in"), s3.Path(mode)).exits(t, 0)
		testkit.Equal(t, s3.Read(mode), want)
		testkit.Equal(t, []int64{p.counter(t, "HDFS: Number of bytes read"), p.counter(t, "S3A: Number of bytes written"), p.counter(t, "FILE: Number of bytes read")},
			[]int64{int64(len(text) + 7), p.counter(t, "Bytes Written"), 0})
		count(hdfs.Path("in"), s3.Path(mode)).exits(t, 1, "-overwrite")

		// Without reducers there is a part for each block, as in Hadoop.
		count("-overwrite", "-Dmapreduce.job.reduces=0", hdfs.Path("in/a"), s3.Path(mode)).exits(t, 0)
		testkit.Equal(t, s3.Names(mode), []string{"_SUCCESS", "part-m-00000", "part-m-00001", "part-m-00002"})

		// grep is a chain, which passes its data beside the output.
		for _, to := range []storagetest.Place{hdfs, s3} {
			run(c.bobbin("jar", "grep", strings.Replace(s3.Path(mode), "s3a", "s3", 1)+"/part-*", to.Path("found"), "w[a-z]+")).exits(t, 0)
			testkit.Equal(t, to.Read("found"), testkit.Files{"_SUCCESS": "", "part-r-00000": "200000\twarp\n100000\tweft\n"})
			testkit.Must(t, to.FS.RemoveAll(to.Path("found")))
		}
		testkit.Must(t, s3.FS.RemoveAll(s3.Path(mode)))

		testkit.Files{"bad": "A B C D BALK\n", "stalls": "A B C D STALL\n"}.Write(t, c.work)
		for _, to := range []storagetest.Place{hdfs, s3} {
			before := to.Names("")
			run(c.job("trial", "-Dmapreduce.job.reduces=3", filepath.Join(c.work, "bad"), to.Path("out"))).exits(t, 1, "told to balk")
			gate := filepath.Join(openDir(t), "gate")
			p := run(c.job("stall", "-gate", gate, "-Dmapreduce.job.reduces=3", filepath.Join(c.work, "stalls"), to.Path("out"))).start(t)
			eventually(t, "the job stalls", func() bool { return len(testkit.Names(t, filepath.Dir(gate))) > 0 })
			if mode == "yarn" {
				c.bobbin("job", "-kill", p.jobID(t)).exits(t, 0)
				p.exits(t, 1)
			} else { // the next job clears what a killed process leaves
				testkit.Must(t, p.Process.Kill())
				_ = p.Wait()
				testkit.Equal(t, slices.Contains(to.Names(""), "out"), false)
				count(filepath.Join(c.work, "bad"), to.Path("out")).exits(t, 0)
				testkit.Must(t, to.FS.RemoveAll(to.Path("out")))
			}
			eventually(t, "nothing is left", func() bool {
				return slices.Equal(to.Names(""), before) && len(servers.SharedS3(t).Uploads(t, s3.Dir)) == 0
			})
		}
	}

	// The submitter is the HDFS user, and has the relative paths.
	users := storagetest.At(t, servers.SharedHDFS(t).URI()+"/user", nil)
	testkit.Must(t, users.FS.Chmod(users.Dir, 0o777))
	ada := storagetest.At(t, users.Path("ada"), map[string]string{"bobbin.hdfs.user": "ada"})
	ada.Write("", testkit.Files{"in": "weft\n"})
	testkit.Files{"core-site.xml": string(conf.SiteFile("fs.defaultFS", servers.SharedHDFS(t).URI()))}.Write(t, c.config())
	token := c.token("ada", "admin")
	as(token, c.bobbin("jar", "wordcount", "in", "out")).exits(t, 0)
	info, err := ada.FS.Stat(ada.Path("out/part-r-00000"))
	testkit.Equal(t, []any{ada.Read("out"), info.Owner, err}, []any{weftOutput, "ada", nil})
	as(token, c.bobbin("jar", "wordcount", "in", hdfs.Path("theirs"))).exits(t, 1, "permission denied to the HDFS user ada")
}

func TestInteropANewMasterFinishesACommitOnS3(t *testing.T) {
	t.Parallel()
	s3, server, c := storagetest.OnS3(t), servers.SharedS3(t), startCluster(t, 1, 1)
	s3.Write("", testkit.Files{"in": "A B C\n", "out/_SUCCESS": "", "out/part-r-00009": "old"})
	var completing atomic.Int64
	caught, dead := make(chan struct{}), make(chan struct{})
	gate := server.Gate(t, func(r *http.Request) bool {
		if r.Method != http.MethodPost || !r.URL.Query().Has("uploadId") || completing.Add(1) != 2 {
			return true
		}
		close(caught)
		select {
		case <-dead:
		case <-t.Context().Done():
		}
		return false
	})
	p := withAWS(c.work, server.Env(), c.bobbin("jar", "wordcount", "-overwrite", "-Dmapreduce.job.reduces=3", "-Dfs.s3a.endpoint="+gate, s3.Path("in"), s3.Path("out"))).start(t)
	id := p.jobID(t)
	eventually(t, "the commit has begun", func() bool { return completing.Load() >= 2 })
	<-caught
	testkit.Equal(t, slices.Contains(s3.Names("out"), "_SUCCESS"), false)
	testkit.Must(t, syscall.Kill(containerProcesses(masterOf(id, 1))[0], syscall.SIGKILL))
	close(dead)
	p.exits(t, 0)
	testkit.Equal(t, s3.Read("out"), testkit.Files{"_SUCCESS": "", "part-r-00000": "A\t1\n", "part-r-00001": "B\t1\n", "part-r-00002": "C\t1\n"})
	testkit.Equal(t, s3.Names(""), []string{"in", "out"})
}

func TestInteropCredentialsAreTheSubmittersAndShowNowhere(t *testing.T) {
	s3, server := storagetest.OnS3(t), servers.SharedS3(t)
	s3.Write("", testkit.Files{"in": "STALL\n"})
	// The nodes have good keys, and pass them to containers.
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	c := startCluster(t, 1, 1, "-Dbobbin.log.level=debug", "-Dyarn.nodemanager.env-whitelist=AWS_ENDPOINT_URL,AWS_ACCESS_KEY_ID,AWS_SECRET_ACCESS_KEY")
	web, secret, endpoint := c.site(named("rm")), server.SecretKey, "-Dfs.s3a.endpoint=http://"+server.Address
	keys := []string{"fs.s3a.access.key", server.AccessKey, "fs.s3a.secret.key", secret}
	defines := []string{"-Dfs.s3a.access.key=" + server.AccessKey, "-D", "fs.s3a.secret.key=" + secret, "-Dcopy=${fs.s3a.secret.key}"}
	elsewhere := t.TempDir()
	testkit.Files{"keys.xml": string(conf.SiteFile(keys...))}.Write(t, elsewhere)
	check := func(where, text string) {
		t.Helper()
		if strings.Contains(text, secret[:20]) {
			t.Errorf("the secret is in %s", where)
		}
	}
	search := func() (held int) {
		_ = filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil // a container has just ended
			}
			if data, _ := os.ReadFile(path); filepath.Base(filepath.Dir(path)) != ".secrets" {
				check(path, string(data))
			} else if bytes.Contains(data, []byte(secret)) {
				held++
			}
			return nil
		})
		return held
	}

	for name, given := range map[string]struct{ env, args []string }{
		"variables": {env: server.Env()}, "defines": {args: defines}, "file": {args: []string{"-conf", filepath.Join(elsewhere, "keys.xml")}},
	} {
		gate := filepath.Join(openDir(t), "gate")
		args := append([]string{endpoint, "-Dbobbin.log.level=debug"}, given.args...)
		p := withAWS(elsewhere, given.env, c.job(append([]string{"stall", "-gate", gate, s3.Path("in"), s3.Path(name)}, args...)...)).start(t)
		eventually(t, "the job stalls", func() bool { return len(testkit.Names(t, filepath.Dir(gate))) > 0 })
		testkit.Equal(t, search(), 2) // the master's and the worker's
		testkit.Must(t, os.WriteFile(gate+".open", nil, 0o666))
		check("the client's messages", p.exits(t, 0).stderr.String())
		testkit.Equal(t, s3.Read(name)["part-r-00000"], "STALL\t1\n")
		id := p.jobID(t)
		check("the job's settings", web.get(jobsPath+"/"+id+"/conf", 200, "fs.s3a.bucket.bucket.secret.key", "redacted"))
		check("the logs", c.bobbin("logs", "-applicationId", strings.Replace(id, "job", "application", 1)).text(t))
		check("bobbin conf", withAWS(elsewhere, given.env, c.bobbin(append([]string{"conf"}, args...)...)).text(t))

		// A replay has the spec file, and the keys of whoever runs it.
		attempt, dir := strings.Replace(id, "job", "attempt", 1)+"_m_000000_0", filepath.Join(elsewhere, name)
		withAWS(elsewhere, nil, c.bobbin("job", "-replay", attempt, "-dir", dir)).exits(t, 1, "no credentials")
		check("the spec file", readFile(t, dir, "job.spec"))
		withAWS(elsewhere, server.Env(), c.bobbin("job", "-replay", attempt, "-dir", dir+"2")).exits(t, 0, "succeeded")
	}

	login := "s3a://" + server.AccessKey + ":" + secret + "@" + strings.TrimPrefix(s3.Path("in"), "s3a://")
	for _, args := range [][]string{{login, s3.Path("out")}, {s3.Path("in"), login}, {"-Dfs.defaultFS=" + login, "in", "out"}} {
		check("a refusal", c.bobbin(append([]string{"jar", "wordcount"}, args...)...).exits(t, 1, "must not hold credentials").stderr.String())
	}
	check("bobbin conf", c.bobbin("conf", "-Dfs.defaultFS="+login).text(t))
	check("a refusal", web.post(400, "job=wordcount", "arg="+login, "arg="+s3.Path("out")))

	// A driver on a node has the keys that were posted, and neither the node's nor those of the jobs before it.
	form := []string{"job=wordcount", "arg=" + endpoint, "arg=" + s3.Path("in"), "arg=" + s3.Path("posted")}
	testkit.Equal(t, strings.Contains(web.end(web.startDriver(form...)), "a node's are never used"), true)
	for _, define := range defines {
		form = append(form, "arg="+define)
	}
	driver := web.startDriver(form...)
	testkit.Equal(t, fields(t, web.end(driver), "app", "finalStatus"), "SUCCEEDED")
	check("the applications", web.get(appsPath, 200)+web.get(appsPath+"/"+driver, 200))
	c.until(driver, "has no containers", func(a jobclient.Application) bool { return a.Containers == 0 })
	eventually(t, "the nodes have dropped the secrets", func() bool { return search() == 0 })
}

// The reducer is told to end as it records an upload, in a folder that is cleared meanwhile.
func TestInteropKilledWorkerLeavesNoUploadOnS3(t *testing.T) {
	t.Parallel()
	s3, server, c := storagetest.OnS3(t), servers.SharedS3(t), startCluster(t, 1, 1)
	s3.Write("", testkit.Files{"in": "A B C\n"})
	var once sync.Once
	caught, cleared := make(chan struct{}), make(chan struct{})
	gate := server.Gate(t, func(r *http.Request) bool {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploads") {
			once.Do(func() { close(caught) })
			select {
			case <-cleared:
			case <-t.Context().Done():
			}
			*r = *r.WithContext(t.Context()) // a request that is on its way arrives, even if its sender has died
		}
		return true
	})
	p := withAWS(c.work, server.Env(), c.bobbin("jar", "wordcount", "-Dfs.s3a.endpoint="+gate, s3.Path("in"), s3.Path("out"))).start(t)
	id := p.jobID(t)
	<-caught
	c.bobbin("job", "-kill", id).exits(t, 0)
	p.exits(t, 1)
	close(cleared)
	eventually(t, "the worker has ended", func() bool { return len(containerProcesses(strings.Replace(id, "job", "container", 1))) == 0 })
	testkit.Equal(t, s3.Names(""), []string{"in"})
	testkit.Equal(t, len(server.Uploads(t, s3.Dir)), 0)
}
