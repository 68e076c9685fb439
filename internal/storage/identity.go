package storage

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

var osUser = sync.OnceValue(func() string {
	if u, err := user.Current(); err == nil {
		return u.Username[strings.LastIndex(u.Username, `\`)+1:] // less a Windows domain
	}
	return cmp.Or(os.Getenv("USER"), "nobody")
})

// User returns the name by which HDFS knows the caller. With framework.name=yarn
// that is the submitter's in the client as in the job, so that both see the same files.
func User(settings *conf.Settings) string {
	if name := conf.HDFSUser.Get(settings); name != "" {
		return name
	}
	if onNode(settings) {
		return os.Getenv("USER") // which the node manager sets to the submitter
	}
	name := os.Getenv("HADOOP_USER_NAME")
	if name == "" && conf.Framework.Get(settings) == "yarn" {
		name = creds.TokenUser(creds.DirOf(settings))
	}
	return cmp.Or(name, osUser())
}

const sealedKey = "bobbin.storage.sealed"

// Seal marks the settings of a job's master or worker, which then reaches storage
// with what they hold alone, and never with the node's variables, files or role.
func Seal(settings *conf.Settings) {
	settings.Set(sealedKey, conf.Entry{Value: "true", Source: conf.FromCode})
}

func isSealed(settings *conf.Settings) bool {
	_, ok := settings.Entry(sealedKey)
	return ok
}

// onNode also holds for a driver that runs in a container.
func onNode(settings *conf.Settings) bool {
	return isSealed(settings) || os.Getenv(wire.DriverVariable) != ""
}

// Delegate returns the settings with which a job on a cluster reaches the paths as the
// caller does. They hold the caller's credentials for those buckets, and for no others.
func Delegate(settings *conf.Settings, paths []string) (*conf.Settings, error) {
	delegated, seen := settings.Clone(), map[string]bool{}
	set := func(key, value string) {
		delegated.Set(key, conf.Entry{Value: value, Source: "the submitter", Literal: true})
	}
	for _, path := range paths {
		root := Root(path)
		if root == "" || seen[root] {
			continue
		}
		seen[root] = true
		set(conf.HDFSUser.Name, User(settings))
		if bucket, ok := strings.CutPrefix(root, "s3a://"); ok {
			own, err := delegateBucket(settings, bucket)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", root, err)
			}
			for key, value := range own {
				set(conf.S3BucketKey(bucket, key), value)
			}
		}
	}
	return delegated, nil
}

// delegateBucket returns, as settings, what the caller's variables, files or role add to them.
func delegateBucket(settings *conf.Settings, bucket string) (map[string]string, error) {
	s, err := openS3(settings, bucket)
	if err != nil {
		return nil, err
	}
	keys, err := s.options.Creds.GetWithContext(nil)
	if err != nil {
		return nil, err
	}
	own := map[string]string{
		conf.S3Endpoint.Name: s.config.endpoint, conf.S3Region.Name: s.client.Load().region, conf.S3Providers.Name: "",
		conf.S3AccessKey.Name: keys.AccessKeyID, conf.S3SecretKey.Name: keys.SecretAccessKey, conf.S3Token.Name: keys.SessionToken,
	}
	if keys.AccessKeyID == "" {
		own[conf.S3Providers.Name] = "anonymous"
	}
	for key, value := range map[string]string{conf.S3Authorities.Name: s.config.authorities, conf.S3EncryptionKey.Name: s.config.encryptionKey} {
		if value != "" {
			own[key] = value
		}
	}
	return own, nil
}
