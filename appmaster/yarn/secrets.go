package yarn

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// SettingsSecret names the secret that holds a job's secret settings, as a wire.JobSpec.
// In wire.SpecFile, which is kept and shown, their values are conf.Redacted.
const SettingsSecret = "bobbin-settings"

// travelling returns the settings for wire.SpecFile, and SettingsSecret. Variables are
// expanded here, where they were meant. A site file's credentials stay here, but
// for those that the job's own paths need.
func (p Plan) travelling() (open []*wire.Setting, secret []byte, err error) {
	paths := []string{p.Target.Path}
	for _, task := range p.Maps {
		for _, split := range task {
			if root := storage.Root(split.Path); root != paths[len(paths)-1] {
				paths = append(paths, root)
			}
		}
	}
	settings, err := storage.Delegate(p.Settings, paths)
	if err != nil {
		return nil, nil, err
	}
	hidden := new(wire.JobSpec)
	for _, key := range settings.Keys() {
		entry, _ := settings.Entry(key)
		value, _ := settings.Lookup(key)
		isSecret := value != "" && settings.IsSecret(key)
		if entry.Source == conf.FromDefault || key == conf.CredentialsDir.Name || isSecret && settings.IsSiteCredential(key) {
			continue
		}
		if isSecret {
			hidden.Settings = append(hidden.Settings, &wire.Setting{Key: []byte(key), Value: []byte(value), Source: []byte(entry.Source)})
		}
		open = append(open, &wire.Setting{Key: []byte(key), Value: []byte(settings.Shown(key)), Source: []byte(entry.Source)})
	}
	if len(hidden.Settings) > 0 {
		secret, err = proto.Marshal(hidden)
	}
	return open, secret, err
}

// adopt takes on settings, and returns the keys of those whose values were withheld.
func (j *job) adopt(settings []*wire.Setting) (withheld []string) {
	for _, s := range settings {
		if string(s.Value) == conf.Redacted {
			withheld = append(withheld, string(s.Key))
		} else {
			j.Settings.Set(string(s.Key), conf.Entry{Value: string(s.Value), Source: string(s.Source), Literal: true})
		}
	}
	return withheld
}

// unseal gives a container's job its secret settings, and cuts it off from the node's credentials.
func (j *job) unseal([]string) error {
	storage.Seal(j.Settings)
	hidden := new(wire.JobSpec)
	if err := amclient.ReadFile(filepath.Join(wire.SecretsDir, SettingsSecret), hidden); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, s := range hidden.Settings {
		j.Settings.Set(string(s.Key), conf.Entry{Value: string(s.Value), Source: string(s.Source), Literal: true, Secret: true})
	}
	return nil
}

// borrow gives a replay the secret settings of whoever runs it: the site files', and those passed as secrets.
func (j *job) borrow(withheld []string, secrets map[string][]byte) error {
	site, err := conf.Load("")
	if err != nil {
		return err
	}
	for _, key := range site.Keys() {
		if value, _ := site.Lookup(key); value != "" && site.IsSecret(key) {
			j.Settings.Set(key, conf.Entry{Value: value, Source: "the site files", Literal: true, Secret: true})
		}
	}
	for _, key := range withheld {
		if value, ok := secrets[key]; ok {
			j.Settings.Set(key, conf.Entry{Value: string(value), Source: "-secret", Literal: true, Secret: true})
		} else if value, _ := j.Settings.Lookup(key); value == "" && !strings.HasPrefix(key, "fs.s3a.") {
			j.logger.Warn(fmt.Sprintf("The job's setting %s was a secret, which is not kept; give it with -secret %[1]s=@FILE", key))
		}
	}
	return nil
}

// reach gives each split its file system.
func (j *job) reach(splits []input.Split) (err error) {
	for i, split := range splits {
		if i > 0 && storage.Root(split.Path) == storage.Root(splits[i-1].Path) {
			split.FS = splits[i-1].FS
		} else if split.FS, err = storage.At(j.Settings, split.Path); err != nil {
			return err
		}
	}
	return nil
}
