//go:build interop && linux

package test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func TestInteropMapsRunBesideTheirBlocks(t *testing.T) {
	t.Parallel()
	hdfs, c := servers.SharedHDFS(t), startCluster(t, 1, 1, oneCore, "-Dyarn.nodemanager.resource.memory-mb=2048")
	// The datanode shares the first node's host. The second has far more room.
	far := bobbin(t, c.work, "nodemanager", "-config", filepath.Join(c.dir, "nodemanager"), "-Dbobbin.data.dir="+openDir(t), "-Dbobbin.nodemanager.admins-as-self=true",
		"-Dbobbin.gossip.join="+c.port("rm1", "gossipPort"), "-Dyarn.nodemanager.address=127.0.0.2:0", "-Dbobbin.advertise.host=127.0.0.2",
		"-Dyarn.nodemanager.webapp.address=127.0.0.2:0", "-Dbobbin.nodemanager.gossip.port=0", "-Dyarn.nodemanager.resource.cpu-vcores=8").start(t)
	t.Cleanup(func() {
		testkit.Must(t, far.Process.Kill())
		_ = far.Wait() // which says that it was killed
	})
	c.node("is on another host", func(n jobclient.Node) bool { return n.Usable && strings.HasPrefix(n.ID, "127.0.0.2:") })

	settings := new(conf.Settings)
	settings.Set(conf.HDFSBlockSize.Name, conf.Entry{Value: "1m"})
	files, in, err := storage.Resolve(settings, hdfs.NewPath())
	testkit.Must(t, err)
	testkit.Must(t, files.MkdirAll(in))
	for _, name := range []string{"plain", "a b", "a+b%20?"} {
		w, err := files.Create(storage.Join(in, name))
		testkit.Must(t, err)
		_, err = w.Write([]byte(strings.Repeat("warp weft\n", 300_000)))
		testkit.Must(t, err)
		testkit.Must(t, w.Close())
	}
	site{t: t, url: "http://" + hdfs.Web[0]}.get("/webhdfs/v1/?op=GETFILESTATUS", 200) // its first answer is slow
	count := func(options ...string) *process {
		return c.bobbin(append([]string{"jar", "wordcount", "-overwrite", in, "out"}, options...)...).exits(t, 0)
	}

	// The first of these namenodes has no WebHDFS where it is said to.
	web := []string{"-Ddfs.ha.namenodes." + hdfs.Namenodes[0] + "=a,b"}
	for name, address := range map[string]string{"a": c.port("rm1", "webPort"), "b": hdfs.Web[0]} {
		web = append(web, "-Ddfs.namenode.rpc-address."+hdfs.Namenodes[0]+"."+name+"="+hdfs.Namenodes[0], "-Ddfs.namenode.http-address."+hdfs.Namenodes[0]+"."+name+"="+address)
	}
	p := count(append(web, "-Dmapreduce.job.running.map.limit=1")...)
	testkit.Equal(t, p.counter(t, "Data-local map tasks"), p.counter(t, "Launched map tasks"))

	// With more workers than the near node holds, the rest come elsewhere. Every task's blocks are known.
	p = count("-Ddfs.namenode.http-address=" + hdfs.Web[0])
	testkit.Equal(t, p.counter(t, "Launched map tasks") >= 3 && !strings.Contains(p.stderr.String(), "Other local") && !strings.Contains(p.stderr.String(), "Not every map"), true)

	p = count("-Ddfs.namenode.http-address="+c.port("rm1", "webPort")).says(t, "Not every map will prefer")
	testkit.Equal(t, strings.Contains(p.stderr.String(), "local map tasks"), false)
	testkit.Equal(t, readFile(t, c.work, "out", "part-r-00000"), "warp\t900000\nweft\t900000\n")
}
