package storage

import (
	"path"
	"path/filepath"
	"strings"
)

// cutRoot cuts a remote path into its scheme://authority and the rest. A local one has no root.
func cutRoot(p string) (root, rest string) {
	scheme, after, ok := strings.Cut(p, "://")
	if !ok || scheme != "hdfs" && scheme != "s3a" && scheme != "s3" {
		return "", p
	}
	authority, _, _ := strings.Cut(after, "/")
	return p[:len(scheme)+len("://")+len(authority)], after[len(authority):]
}

// within returns a remote path as its server knows it: clean, and starting with a slash.
func within(p string) string {
	_, rest := cutRoot(p)
	return path.Join("/", rest)
}

// Root returns the scheme://authority of a remote path, and "" for a local one.
func Root(p string) string {
	root, _ := cutRoot(p)
	return root
}

// IsRemote reports whether a path that Resolve returned is on HDFS or S3.
func IsRemote(p string) bool { return Root(p) != "" }

// Join is filepath.Join for a path of any file system. Names may hold slashes.
func Join(dir string, names ...string) string {
	if root, rest := cutRoot(dir); root != "" {
		return root + path.Join("/", rest, path.Join(names...))
	}
	return filepath.Join(dir, filepath.Join(names...))
}

// Dir is filepath.Dir for a path of any file system.
func Dir(p string) string {
	if root, rest := cutRoot(p); root != "" {
		return root + path.Join("/", path.Dir(rest))
	}
	return filepath.Dir(p)
}

// Base is filepath.Base for a path of any file system.
func Base(p string) string {
	if root, rest := cutRoot(p); root != "" {
		return path.Base("/" + rest)
	}
	return filepath.Base(p)
}

// Contains reports whether the real path inner is the real path dir or lies below it.
func Contains(dir, inner string) bool {
	separator := string(filepath.Separator)
	if IsRemote(dir) {
		separator = "/"
	}
	rest, ok := strings.CutPrefix(inner, strings.TrimSuffix(dir, separator))
	return ok && (rest == "" || rest[0] == separator[0])
}
