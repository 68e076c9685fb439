package streaming

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
)

var (
	scriptName  = regexp.MustCompile(`^[^\s*?$=|;]+\.(py|sh|bash|rb|pl|[rR]|js|php|awk|sed|lua|jl)$`)
	interpreter = regexp.MustCompile(`^(python|pypy|ruby|perl|php|lua|node|julia|Rscript|[gm]?awk|sed|(ba|da|z|k)?sh)[\d.]*$`)
)

// files returns the words of a command that name a program or its script.
func files(words []string) []string {
	if len(words) == 0 || !interpreter.MatchString(filepath.Base(words[0])) {
		return words[:min(len(words), 1)]
	}
	// Only the first argument that is no flag can be the script.
	if i := slices.IndexFunc(words[1:], func(w string) bool { return w[0] != '-' }) + 1; i > 0 && scriptName.MatchString(words[i]) && words[i-1] != "-m" && words[i-1] != "-c" {
		return []string{words[0], words[i]}
	}
	return words[:1]
}

// shippedPath returns where a word's file is, if it is a side file or lies in one.
func shippedPath(shipped *sidefile.Set, word string) (string, bool) {
	name, rest, _ := strings.Cut(filepath.ToSlash(filepath.Clean(word)), "/")
	path, ok := shipped.Path(name)
	return filepath.Join(path, rest), ok
}

// ship has a command name its scripts as the side files that they are. One that is in the
// client's folder is made a side file, since Hadoop's local mode would find it there.
func ship(settings *conf.Settings, key conf.Key[string]) error {
	command, _ := url.QueryUnescape(key.Get(settings)) // New says what is wrong
	for _, word := range files(splitCommand(command)) {
		shipped, err := sidefile.OfJob(settings)
		if err != nil {
			return err
		}
		info, err := os.Stat(word)
		if _, ok := shippedPath(shipped, word); ok || err != nil || !info.Mode().IsRegular() {
			continue
		}
		name := filepath.Base(word)
		same := slices.IndexFunc(shipped.Files, func(f sidefile.File) bool {
			other, err := os.Stat(f.Path)
			return err == nil && os.SameFile(info, other)
		})
		_, taken := shipped.Path(name)
		_, notOnPath := lookPath(word, os.Getenv("PATH"))
		switch {
		case same >= 0:
			name = shipped.Files[same].Name
		case notOnPath == nil || filepath.IsAbs(word) || taken:
			continue
		default:
			appendList(settings, conf.SideFiles, word)
		}
		command = strings.Replace(command, word, name, 1)
		define(settings, key.Name, url.QueryEscape(command))
	}
	return nil
}

// Warnings are about options that do not do what they seem to.
func (p *Program) Warnings() []string { return p.keys.warnings }

// Review refuses a job whose scripts cannot start, as far as the client can tell. It returns settings for the tasks.
func (p *Program) Review(shipped *sidefile.Set, splits []input.Split) (map[string]string, error) {
	for _, c := range p.scripts() {
		for i, word := range files(c.words) {
			if err := p.check(shipped, c, word, i == 0); err != nil {
				return nil, usageError{fmt.Errorf("%v cannot start: %w", c, err)}
			}
		}
	}
	return map[string]string{conf.Maps.Name: strconv.Itoa(min(max(len(splits), 1), conf.MaxMaps))}, nil
}

func (p *Program) check(shipped *sidefile.Set, c *script, word string, isProgram bool) error {
	isLocal := conf.Framework.Get(p.settings) == "local"
	search := searchPath(append(os.Environ(), askedVariables(p.settings, c.role != "reducer")...))
	path, isShipped := shippedPath(shipped, word)
	if !isShipped {
		path = word
	}
	_, notOnPath := lookPath(word, search)
	switch info, err := os.Stat(path); {
	case isShipped && slices.ContainsFunc(shipped.Files, func(f sidefile.File) bool { return f.Archive != "" && strings.HasPrefix(path, f.Path) }):
		return nil // it is not yet unpacked
	case !isShipped && (isProgram && notOnPath == nil || filepath.IsAbs(word) && !isLocal):
		return nil
	case err == nil && !info.IsDir() && (isShipped || filepath.IsAbs(word)):
	case scriptName.MatchString(word) || filepath.Base(word) != word:
		return fmt.Errorf("there is no script %s; ship it with -files PATH, and name it here without its folder", word)
	case isLocal:
		return notOnPath
	default:
		return nil // only a node can tell
	}
	if !isProgram {
		return nil
	}
	words, err := interpreterOf(path, word)
	if err == nil && words != nil && isLocal {
		if _, _, err = findInterpreter(append(words, "./"+word), search); err != nil {
			return fmt.Errorf("its interpreter %w", err)
		}
	}
	return err
}
