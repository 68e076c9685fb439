//go:build interop

package storage_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/storage/storagetest"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
)

type reply = func(io.Writer, io.Reader)

// throughRelay returns the place with the files' bytes passing through a proxy.
func throughRelay(p place, settings map[string]string, pass reply) place {
	if p.FS.Scheme() == "s3a" {
		settings["fs.s3a.endpoint"] = "http://" + servers.Relay(p.T, servers.SharedS3(p.T).Address, pass)
		return p.With(settings)
	}
	// A namenode names the datanode's port in a field of its replies, which a second proxy changes.
	field := func(address string) []byte {
		_, port, _ := net.SplitHostPort(address)
		n, _ := strconv.ParseUint(port, 10, 16)
		return binary.AppendUvarint([]byte{4 << 3}, n)
	}
	server := servers.SharedHDFS(p.T)
	from, to := field(server.Datanodes[0]), field(servers.Relay(p.T, server.Datanodes[0], pass))
	namenode := servers.Relay(p.T, server.Namenodes[0], func(client io.Writer, server io.Reader) {
		for size := make([]byte, 4); errorOf(io.ReadFull(server, size)) == nil; {
			packet, _ := io.ReadAll(io.LimitReader(server, int64(binary.BigEndian.Uint32(size))))
			_, _ = client.Write(append(size, bytes.ReplaceAll(packet, from, to)...))
		}
	})
	p.Dir = strings.Replace(p.Dir, server.Namenodes[0], namenode, 1)
	return p.With(settings)
}

func eachRemote(t *testing.T, test func(*testing.T, place)) {
	t.Run("hdfs", func(t *testing.T) { test(t, storagetest.OnHDFS(t)) })
	t.Run("s3a", func(t *testing.T) { test(t, storagetest.OnS3(t)) })
}

func readListed(p place, listed storage.Version) ([]byte, error) {
	file, err := p.FS.OpenSection(p.Path("file"), listed, 0, listed.Size)
	testkit.Must(p.T, err)
	data, err := io.ReadAll(file)
	return data, errors.Join(err, file.Close())
}

func TestACutNeverPassesForTheEnd(t *testing.T) {
	eachRemote(t, func(t *testing.T, p place) {
		data := noise(3 << 20)
		p.Write("", testkit.Files{"file": string(data)})
		info, err := p.FS.Stat(p.Path("file"))
		testkit.Must(t, err)

		var cuts atomic.Int64
		got, err := readListed(throughRelay(p, map[string]string{}, func(client io.Writer, server io.Reader) {
			_, _ = io.CopyN(client, server, 70_000+997*cuts.Add(1))
		}), info.Version)
		testkit.Equal(t, []any{bytes.Equal(got, data), err, cuts.Load() > 20}, []any{true, nil, true})

		// The first connection dies, cleanly or in silence, and those that follow get nowhere.
		for name, later := range map[string]reply{"cut": func(io.Writer, io.Reader) {}, "silent": func(io.Writer, io.Reader) { <-t.Context().Done() }} {
			var used atomic.Bool
			got, err = readListed(throughRelay(p, map[string]string{"bobbin.storage.retry.ms": "200", "bobbin.storage.timeout.ms": "1500"}, func(client io.Writer, server io.Reader) {
				if !used.Swap(true) {
					_, _ = io.CopyN(client, server, 500_000)
				}
				later(client, server)
			}), info.Version)
			if !errors.Is(err, storage.ErrGaveUp) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || !bytes.HasPrefix(data, got) {
				t.Errorf("%s: got %d bytes and %v", name, len(got), err)
			}
		}
	})
}

func TestHDFSListingThatIsCutBetweenPagesHasEachNameOnce(t *testing.T) {
	p, server := storagetest.OnHDFS(t), servers.SharedHDFS(t)
	var names []string
	for i := range 1050 {
		names = append(names, fmt.Sprintf("f%04d", i))
	}
	testkit.Must(t, storage.EachAtOnce(names, func(name string) error { return p.FS.MkdirAll(p.Path(name)) }))

	// The first connection ends after a whole page, and more follow it than the library tries again by itself.
	var connections atomic.Int64
	relay := servers.Relay(t, server.Namenodes[0], func(client io.Writer, server io.Reader) {
		n := connections.Add(1)
		for size := make([]byte, 4); (n == 1 || n > 3) && errorOf(io.ReadFull(server, size)) == nil; {
			length := int64(binary.BigEndian.Uint32(size))
			if _, _ = io.CopyN(client, io.MultiReader(bytes.NewReader(size), server), 4+length); n == 1 && length > 10_000 {
				return
			}
		}
	})
	p.Dir = strings.Replace(p.Dir, server.Namenodes[0], relay, 1)
	testkit.Equal(t, p.With(map[string]string{}).Names(""), names)
	testkit.Equal(t, connections.Load() > 3, true)
}

func TestInputIsListedInPagesWithNoRequestForEachFile(t *testing.T) {
	eachRemote(t, func(t *testing.T, p place) {
		p.Write("in", testkit.Files{"_SUCCESS": "", "sub/a.log": "x", "sub/deep/b.log": "y", "sub/c.txt": "z"})
		var names []string
		for i := range 1050 {
			names = append(names, fmt.Sprintf("in/f%04d.txt", i))
		}
		testkit.Must(t, storage.EachAtOnce(names, func(name string) error {
			w, err := p.FS.Create(p.Path(name))
			if err != nil {
				return err
			}
			return w.Close()
		}))
		var requests atomic.Int64
		if p.FS.Scheme() == "s3a" {
			p = p.With(map[string]string{"fs.s3a.endpoint": servers.SharedS3(t).Gate(t, func(*http.Request) bool { return requests.Add(1) > 0 })})
		}
		for typed, want := range map[string]int{"in": 1053, "in/": 1053, "in/f*.txt": 1050, "in/**/*.log": 2, "i?/{sub/a.log,f000[12].txt}": 3, "in/*/*": 3} {
			requests.Store(0)
			listing, err := input.List(t.Context(), p.Settings, [][]string{{p.Dir + "/" + typed}}, "")
			testkit.Must(t, err)
			if files, _, _ := listing.Size(); files != want || requests.Load() > 25 {
				t.Errorf("%s: %d files by %d requests, want %d", typed, files, requests.Load(), want)
			}
		}
		_, err := input.List(t.Context(), p.Settings, [][]string{{p.Path("in/x*") + "," + p.Path("absent")}}, "")
		testkit.Fails(t, err, "matches 0 files", "does not exist: "+p.Path("absent"))
	})
}

func TestS3TriesAgainAndSaysWhyItIsRefused(t *testing.T) {
	p := storagetest.OnS3(t)
	var requests atomic.Int64
	flaky := p.With(map[string]string{"fs.s3a.endpoint": servers.SharedS3(t).Gate(t, func(*http.Request) bool { return requests.Add(1)%3 != 0 })})
	files := testkit.Files{"large": string(noise(16 << 20)), "small": "x"}
	flaky.Write("", files)
	testkit.Equal(t, flaky.Read("")["large"] == files["large"], true)

	_, err := p.With(map[string]string{"fs.s3a.bucket.bucket.secret.key": "wrong"}).FS.Stat(p.Path("small"))
	is(t, err, fs.ErrPermission)
	testkit.Fails(t, err, "SignatureDoesNotMatch")
	_, err = p.With(map[string]string{"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"}).FS.Stat(p.Path("small"))
	testkit.Fails(t, err, "AccessDenied")
	_, err = p.With(map[string]string{"fs.s3a.endpoint": servers.SharedS3(t).Address}).FS.Stat(p.Path("small"))
	testkit.Fails(t, err, "plain HTTP")
	p.Dir = "s3://absent/in"
	_, err = p.With(nil).FS.Stat(p.Dir)
	testkit.Fails(t, err, "no bucket absent")
}

func TestHDFSUsersAndRefusals(t *testing.T) {
	p, server := storagetest.OnHDFS(t), servers.SharedHDFS(t)
	alice := p.With(map[string]string{"bobbin.hdfs.user": "alice", "fs.permissions.umask-mode": "u=rwx,g=rx,o=", "dfs.replication": "2"})
	err := alice.FS.MkdirAll(p.Path("new"))
	is(t, err, fs.ErrPermission)
	testkit.Fails(t, err, "HDFS user alice")
	testkit.Must(t, p.FS.Chmod(p.Dir, 0o777))
	alice.Write("", testkit.Files{"file": "x"})
	info, err := p.FS.Stat(p.Path("file"))
	testkit.Equal(t, []any{info.Owner, info.Mine, info.Mode, info.Replication, info.BlockSize, err}, []any{"alice", false, fs.FileMode(0o640), 2, int64(1 << 20), nil})
	_, err = readListed(p.With(map[string]string{"bobbin.hdfs.user": "bob"}), info.Version)
	is(t, err, fs.ErrPermission)

	testkit.Must(t, errorOf(server.Ask("erasure "+p.Path("coded")[len(server.URI()):])))
	testkit.Fails(t, errorOf(p.FS.Open(p.Path("coded/striped"))), "erasure coding")
	testkit.Fails(t, errorOf(p.FS.Create(p.Path("coded/new"))), "erasure coding")
	is(t, errorOf(p.FS.List(p.Path("coded/striped"), "")), syscall.ENOTDIR)
	testkit.Equal(t, p.Names("coded"), []string{"striped"})

	secure, err := server.Ask("kerberos")
	testkit.Must(t, err)
	for address, want := range map[string]string{secure: "demands Kerberos", server.Web[0]: "RPC port"} {
		p.Dir = "hdfs://" + address + "/"
		testkit.Fails(t, errorOf(p.With(nil).FS.Stat(p.Dir)), want)
	}
}

func TestHDFSFollowsAFailoverAndOutlivesADatanode(t *testing.T) {
	server, err := servers.StartHDFS(2, 2)
	testkit.Must(t, err)
	defer server.Close()
	p := storagetest.At(t, "hdfs:///dir", map[string]string{
		"fs.defaultFS": "hdfs://service", "dfs.nameservices": "service", "dfs.ha.namenodes.service": "b, a", "dfs.blocksize": "1m",
		"dfs.namenode.rpc-address.service.a": server.Namenodes[0], "dfs.namenode.rpc-address.service.b": server.Namenodes[1],
	})
	testkit.Equal(t, p.Dir, "hdfs://service/dir")
	data := noise(3 << 20)
	w, err := p.FS.Create(p.Path("file"))
	testkit.Must(t, err)
	testkit.Must(t, errorOf(w.Write(data[:1500_000])))
	testkit.Must(t, errorOf(server.Ask("activate 1")))
	testkit.Must(t, errors.Join(errorOf(w.Write(data[1500_000:])), w.Close()))
	testkit.Must(t, errors.Join(errorOf(server.Ask("activate 0")), errorOf(server.Ask("stop 0"))))
	testkit.Equal(t, p.Read("")["file"] == string(data), true)

	testkit.Must(t, errorOf(server.Ask("activate")))
	testkit.Fails(t, errorOf(p.With(map[string]string{"bobbin.storage.retry.ms": "200"}).FS.Stat(p.Dir)), "no namenode of", "is active")
}
