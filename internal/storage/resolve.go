package storage

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

var scheme = regexp.MustCompile(`^(?i:file:/|[a-z][a-z0-9+.-]+://)`)

// Resolve returns the file system that a path or URI names, and the path in it.
func Resolve(settings *conf.Settings, typed string) (FS, string, error) {
	if typed == "" {
		return nil, "", errors.New("a path is empty")
	}
	if !scheme.MatchString(typed) {
		if root := conf.DefaultFS.Get(settings); typed != Stdio && strings.Trim(root, "/") != "file:" && root != "local" {
			return nil, "", settings.Invalid(conf.DefaultFS.Name,
				fmt.Errorf("%s would be there, and only local files are supported; write a file:/// path, or pass -D fs.defaultFS=file:///", typed))
		}
		return Local{}, typed, nil
	}
	name, rest, _ := strings.Cut(typed, ":")
	if !strings.EqualFold(name, "file") {
		return nil, "", fmt.Errorf("%s: there is no file system for %s://; only local files are supported", typed, name)
	}
	path, err := fromFileURI(rest, runtime.GOOS == "windows")
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", typed, err)
	}
	return Local{}, unescape(filepath.FromSlash(path)), nil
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
