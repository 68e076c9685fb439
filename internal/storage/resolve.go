package storage

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

var scheme = regexp.MustCompile(`^(?i:(file|hdfs):/|[a-z][a-z0-9+.-]+://)`)

// Resolve returns the file system that a path or URI names, and the path in it.
// It reaches no server. A path with no scheme is on fs.defaultFS.
func Resolve(settings *conf.Settings, typed string) (FS, string, error) {
	switch {
	case typed == "":
		return nil, "", errors.New("a path is empty")
	case scheme.MatchString(typed):
		return resolveURI(settings, typed)
	case typed == Stdio || filepath.VolumeName(typed) != "":
		return Local{}, typed, nil
	}
	root := conf.DefaultFS.Get(settings)
	if strings.Trim(root, "/") == "file:" || root == "local" {
		return Local{}, typed, nil
	}
	if !scheme.MatchString(root) {
		return nil, "", settings.Invalid(conf.DefaultFS.Name, errors.New("want a URI, such as hdfs://host:8020, s3a://bucket or file:///folder"))
	}
	fsys, root, err := resolveURI(settings, root)
	if err != nil {
		return nil, "", fmt.Errorf("%s is on %s, from %s: %w; a local path starts file:///", typed, conf.DefaultFS.Name, conf.DefaultFS.Source(settings), err)
	}
	name, home := filepath.ToSlash(typed), "/"
	if !path.IsAbs(name) {
		home = path.Join("/user", User(settings))
	}
	if remote := Root(root); remote != "" {
		return fsys, Join(remote, home, name), nil
	}
	// A folder that stands in for HDFS is ready for use, and ".." does not lead out of it.
	if err := os.MkdirAll(filepath.Join(root, home), 0o777); err != nil {
		return nil, "", settings.Invalid(conf.DefaultFS.Name, err)
	}
	return fsys, filepath.Join(root, path.Join(home, name)), nil
}

var errLogin = fmt.Errorf("a URI must not hold credentials, since paths are shown and logged; set %s and %s, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
	conf.S3AccessKey.Name, conf.S3SecretKey.Name)

func resolveURI(settings *conf.Settings, uri string) (fsys FS, name string, err error) {
	kind, rest, _ := strings.Cut(uri, ":")
	authority, name := "", rest
	if after, ok := strings.CutPrefix(rest, "//"); ok {
		authority, name, _ = strings.Cut(after, "/")
	}
	switch kind = strings.ToLower(kind); {
	case kind == "file":
		if name, err = fromFileURI(rest, runtime.GOOS == "windows"); err == nil {
			return Local{}, unescape(filepath.FromSlash(name)), nil
		}
	case strings.HasPrefix(kind, "s3") && hasPort.MatchString(authority) && !strings.Contains(rest, "@"):
		return nil, "", fmt.Errorf("%s:// is followed by a bucket, and not by host:port; the server goes in %s or AWS_ENDPOINT_URL", kind, conf.S3Endpoint.Name)
	case conf.HasLogin(uri) || strings.Contains(authority, "@"):
		return nil, "", fmt.Errorf("%s://%s: %w", kind, conf.Redacted, errLogin)
	case kind != "hdfs" && kind != "s3a" && kind != "s3":
		err = fmt.Errorf("there is no file system for %s://; there are file://, hdfs://, s3a:// and s3://", kind)
	case authority == "":
		root := Root(conf.DefaultFS.Get(settings))
		if strings.HasPrefix(root, kind) && !strings.HasSuffix(root, "/") {
			return resolveURI(settings, Join(root, name))
		}
		err = fmt.Errorf("it names no host or bucket, and neither does %s, which is %s", conf.DefaultFS.Name, settings.Shown(conf.DefaultFS.Name))
	case kind == "hdfs":
		fsys, err = openHDFS(settings, authority)
	default:
		fsys, err = openS3(settings, authority)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", uri, err)
	}
	return fsys, Join(kind+"://"+authority, name), nil
}

var hasPort = regexp.MustCompile(`:\d+$`)

// At returns the file system of a path that Resolve or RealPath has returned, perhaps on another machine.
func At(settings *conf.Settings, path string) (FS, error) {
	if !IsRemote(path) {
		return Local{}, nil
	}
	fsys, _, err := resolveURI(settings, path)
	return fsys, err
}

// opened holds each remote file system by its configuration, so that a process's jobs share its connections.
var opened sync.Map

func shared[F any](config any, open func() (F, error)) (fsys F, err error) {
	known, ok := opened.Load(config)
	if !ok {
		if fsys, err = open(); err != nil {
			return fsys, err
		}
		known, _ = opened.LoadOrStore(config, fsys)
	}
	return known.(F), nil
}

// unescape decodes the % escapes of a URI's path, but for the part that exists
// as typed: Hadoop takes a % as itself, and browsers and file managers as an escape.
func unescape(path string) string {
	if _, err := (Local{}).Stat(path); err == nil || !strings.Contains(path, "%") {
		return path
	}
	parent, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return filepath.Join(unescape(parent), name)
}

var drive = regexp.MustCompile(`^/*([A-Za-z]:([/\\]|$))`)

// fromFileURI returns the path that follows "file:".
func fromFileURI(rest string, windows bool) (string, error) {
	if windows && drive.MatchString(rest) {
		return strings.TrimLeft(rest, "/"), nil
	}
	authority, ok := strings.CutPrefix(rest, "//")
	if !ok {
		return rest, nil
	}
	switch host, path, _ := strings.Cut(authority, "/"); {
	case host == "" || strings.EqualFold(host, "localhost"):
		return fromFileURI("/"+strings.TrimLeft(path, "/"), windows)
	case windows:
		return rest, nil // a network share
	default:
		return "", fmt.Errorf("%q is taken as a host; a local path starts file:///", host)
	}
}

// URI returns what Resolve turns back into path on any machine, whatever its
// fs.defaultFS and working folder.
func URI(path string) string {
	if IsRemote(path) {
		return path
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	path = strings.ReplaceAll(filepath.ToSlash(path), "%", "%25")
	if strings.HasPrefix(path, "//") { // a network share
		return "file:" + path
	}
	return "file:///" + strings.TrimPrefix(path, "/")
}
