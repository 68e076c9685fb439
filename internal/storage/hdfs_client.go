package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// An hdfsConfig is all that tells one HDFS client from another.
type hdfsConfig struct {
	limits
	// namenodes are addresses, with commas between.
	namenodes, user string
	byHostname      bool
	umask           fs.FileMode
	replication     int
	blockSize       int64
}

// HDFS is one user's view of one HDFS.
type HDFS struct {
	config hdfsConfig
	link   link
	heads  heads
	// kerberos is set when a namenode has refused a client that lacks it.
	kerberos atomic.Bool

	mu       sync.Mutex // guards the rest, which is set once
	client   *hdfs.Client
	defaults hdfs.ServerDefaults
}

var errKerberos = errors.New("this HDFS demands Kerberos, which Bobbin does not support; copy the files with \"hadoop distcp\" or \"hdfs dfs -get\"")

func openHDFS(settings *conf.Settings, authority string) (*HDFS, error) {
	if !strings.EqualFold(conf.Authentication.Get(settings), "simple") {
		return nil, settings.Invalid(conf.Authentication.Name, errKerberos)
	}
	namenodes, err := namenodesOf(settings, authority)
	if err != nil {
		return nil, err
	}
	config := hdfsConfig{
		limits: limitsOf(settings), namenodes: strings.Join(namenodes, ","), user: User(settings), byHostname: conf.HDFSByHostname.Get(settings),
		umask: conf.HDFSUmask.Get(settings), replication: conf.HDFSReplication.Get(settings), blockSize: conf.HDFSBlockSize.Get(settings),
	}
	return shared(config, func() (*HDFS, error) { return &HDFS{config: config, link: link{limits: config.limits}}, nil })
}

// namenodesOf returns the addresses that the authority of an hdfs:// URI stands for.
func namenodesOf(settings *conf.Settings, authority string) (addresses []string, err error) {
	lookUp := func(key string) []string {
		value, _ := settings.Lookup(key)
		return strings.Fields(strings.ReplaceAll(value, ",", " "))
	}
	const addressKey = "dfs.namenode.rpc-address."
	for _, id := range lookUp("dfs.ha.namenodes." + authority) {
		address := lookUp(addressKey + authority + "." + id)
		if len(address) != 1 {
			return nil, fmt.Errorf("the name service %s has the namenode %s, but %s%[1]s.%[2]s is not set to its address", authority, id, addressKey)
		}
		addresses = append(addresses, address...)
	}
	if len(addresses) == 0 {
		addresses = lookUp(addressKey + authority)
	}
	if len(addresses) == 0 {
		if slices.Contains(lookUp("dfs.nameservices"), authority) {
			return nil, fmt.Errorf("%s is one of dfs.nameservices, but dfs.ha.namenodes.%[1]s is not set", authority)
		}
		addresses = []string{authority}
	}
	for i, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = net.JoinHostPort(strings.Trim(address, "[]"), defaultNamenodePort)
		}
	}
	return addresses, nil
}

const defaultNamenodePort = "8020"

func (h *HDFS) connect() (*hdfs.Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.client != nil {
		return h.client, nil
	}
	// The library shuns an address for 5 s after any failure, so each is listed again for the next try.
	addresses := slices.Repeat(strings.Split(h.config.namenodes, ","), 2)
	client, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: addresses, User: h.config.user, UseDatanodeHostname: h.config.byHostname,
		NamenodeDialFunc: h.dialNamenode, DatanodeDialFunc: h.dialDatanode,
	})
	if err != nil {
		return nil, err
	}
	// The library would fetch these later, without a lock.
	if h.defaults, err = client.ServerDefaults(); err != nil {
		_ = client.Close() // the first error is the one to report
		return nil, err
	}
	h.client = client
	h.link.answered.Store(true)
	return client, nil
}

// try makes one try at something that needs the namenode.
func (h *HDFS) try(do func(*hdfs.Client) error) error {
	client, err := h.connect()
	if err == nil {
		err = do(client)
	}
	return h.explain(err)
}

// call does something to a path, given as the namenode knows it, and tries again after a passing failure.
func (h *HDFS) call(op, path string, do func(c *hdfs.Client, name string) error) error {
	err := h.link.persist(context.Background(), func() error {
		return h.try(func(c *hdfs.Client) error { return do(c, within(path)) })
	})
	return pathError(op, path, err)
}

// A refusal is a failure that this package has already explained.
type refusal struct{ error }

// explain turns the library's errors into those of an FS.
func (h *HDFS) explain(err error) error {
	if err = Cause(err); err == nil {
		return nil
	}
	if own, ok := errors.AsType[refusal](err); ok {
		return own.error
	}
	remote, isRemote := errors.AsType[exception](err)
	_, isNetwork := errors.AsType[net.Error](err)
	switch {
	case h.kerberos.Load():
		return errKerberos
	case err == syscall.ENOTEMPTY, err == syscall.ENOTDIR: //nolint:errorlint // each is a net.Error too
		return err
	case errors.Is(err, hdfs.ErrErasureCoded):
		return errErasureCoded
	case isRemote && strings.HasSuffix(remote.Exception(), ".StandbyException"):
		h.link.answered.Store(true)
		return transient{fmt.Errorf("no namenode of %s is active", h.config.namenodes)}
	case isRemote:
		return explainException(remote)
	case isNetwork:
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w to the HDFS user %s", err, h.config.user)
	case errors.Is(err, fs.ErrNotExist):
		return syscall.ENOENT
	case errors.Is(err, fs.ErrExist):
		return syscall.EEXIST
	case errors.Is(err, fs.ErrInvalid):
		return err
	}
	if !h.link.answered.Load() {
		err = fmt.Errorf("no namenode answers at %s: %w", h.config.namenodes, err)
	}
	return transient{err}
}

// An exception is what a namenode threw.
type exception interface {
	error
	hdfs.Error
}

func explainException(remote exception) error {
	class := remote.Exception()[strings.LastIndex(remote.Exception(), ".")+1:]
	message, _, _ := strings.Cut(remote.Message(), "\n")
	err := fmt.Errorf("HDFS says: %s (%s)", message, class)
	switch class {
	case "RetriableException":
		return transient{err}
	case "ParentNotDirectoryException":
		return syscall.ENOTDIR
	}
	return err
}

// A namenodeConn watches for the demand for Kerberos, which the library reports as a muddled reply.
type namenodeConn struct {
	net.Conn
	kerberos *atomic.Bool
	greeting []byte
}

func (h *HDFS) dialNamenode(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := h.link.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &namenodeConn{Conn: conn, kerberos: &h.kerberos}, nil
}

func (c *namenodeConn) Read(p []byte) (int, error) {
	const longest, largestReply = 256, 1 << 28
	n, err := c.Conn.Read(p)
	if len(c.greeting) < longest {
		c.greeting = append(c.greeting, p[:min(n, longest)]...)
		if bytes.Contains(c.greeting, []byte("AccessControlException")) && bytes.Contains(c.greeting, []byte("SIMPLE authentication is not enabled")) {
			c.kerberos.Store(true)
		}
		// The library would take the start of another protocol's text for the size of a reply.
		if n > 0 && c.greeting[0] >= largestReply>>24 {
			return 0, refusal{fmt.Errorf("%s is not a namenode's RPC port, which is mostly 8020 or 9000", c.RemoteAddr())}
		}
	}
	return n, err
}

// A datanodeConn says that it was cut, where the library would take that for the
// end of a block, and gives a writer time to hear from its datanode.
type datanodeConn struct {
	net.Conn
	used bool
}

// readBlock starts a request to read: the protocol's version, and the operation.
const readBlock = "\x00\x1c\x51"

// heartbeats is how often an idle writer hears from its datanode, with a margin.
const heartbeats = 45 * time.Second

func (h *HDFS) dialDatanode(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := h.link.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &datanodeConn{Conn: conn}, nil
}

func (c *datanodeConn) Write(p []byte) (int, error) {
	if watched, ok := c.Conn.(*watchedConn); ok && !c.used && !bytes.HasPrefix(p, []byte(readBlock)) {
		watched.silence = max(watched.silence, heartbeats)
	}
	c.used = true
	return c.Conn.Write(p)
}

func (c *datanodeConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("the connection to the datanode at %s was cut", c.RemoteAddr())
	}
	return n, err
}
