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
	if len(words) == 0 {
		return nil
	}
	if _, script := interpreted(words); script != "" {
		return []string{words[0], script}
	}
	return words[:1]
}

// interpreted returns the name of the interpreter that a command runs and its script, if it has both.
func interpreted(words []string) (name, script string) {
	if filepath.Base(words[0]) == "env" {
		words = words[1+slices.IndexFunc(words[1:], func(w string) bool { return !strings.Contains(w, "=") }):]
	}
	if name = filepath.Base(words[0]); !interpreter.MatchString(name) {
		return "", ""
	}
	// Only the first argument that is neither a flag nor a flag's value can be the script.
	for i, word := range words[1:] {
		switch {
		case word == "-m" || word == "-c":
			return "", ""
		case word[0] == '-':
		case scriptName.MatchString(word):
			return name, word
		case !slices.Contains([]string{"-W", "-X", "-F", "-v", "-I", "-o"}, words[i]):
			return "", ""
		}
	}
	return "", ""
}

// shippedPath returns where a word's file is, if it is a side file or lies in one.
func shippedPath(shipped *sidefile.Set, word string) (string, bool) {
	path, ok := shipped.Path(topOf(word))
	return filepath.Join(path, filepath.Clean(word)[len(topOf(word)):]), ok
}

// ship has the commands name their scripts as the side files that they are. One that is in the
// client's folder is made a side file, since Hadoop's local mode would find it there.
func ship(settings *conf.Settings, keys ...conf.Key[string]) error {
	commands, named := make([]string, len(keys)), []string(nil)
	for i, key := range keys {
		commands[i], _ = url.QueryUnescape(key.Get(settings)) // New says what is wrong
		named = append(named, files(splitCommand(commands[i]))...)
	}
	for i, command := range commands {
		for _, word := range files(splitCommand(command)) {
			name, err := shipFile(settings, word, named)
			if err != nil {
				return err
			} else if name != word {
				command = strings.Replace(command, word, name, 1)
				define(settings, keys[i].Name, url.QueryEscape(command))
			}
		}
	}
	return nil
}

// shipFile returns what a task is to call a word's file. That hides none of the others that commands have named.
func shipFile(settings *conf.Settings, word string, named []string) (string, error) {
	shipped, err := sidefile.OfJob(settings)
	if err != nil {
		return "", err
	}
	info, missing := os.Stat(word)
	if _, ok := shippedPath(shipped, word); ok || missing != nil || !info.Mode().IsRegular() {
		return word, nil
	}
	for _, f := range shipped.Files {
		if other, err := os.Stat(f.Path); err == nil && os.SameFile(info, other) {
			return f.Name, nil
		}
	}
	if _, notOnPath := lookPath(word, os.Getenv("PATH")); notOnPath == nil || filepath.IsAbs(word) {
		return word, nil
	}
	base := filepath.Base(word)
	// An interpreter finds its libraries by its own place, as that of a virtual environment does.
	if whole, err := filepath.Abs(word); err == nil && base != filepath.Clean(word) && interpreter.MatchString(base) && !strings.ContainsAny(whole, ` '"`) {
		return whole, nil
	}
	name := base
	hides := func(other string) bool { return topOf(other) == name && filepath.Clean(other) != filepath.Clean(word) }
	for n := 2; ; n++ {
		if _, taken := shipped.Path(name); !taken && !slices.ContainsFunc(named, hides) {
			break
		}
		name = fmt.Sprintf("%d-%s", n, base)
	}
	appendList(settings, conf.SideFiles, word+"#"+name)
	return name, nil
}

// topOf returns the first element of a relative path.
func topOf(word string) string {
	top, _, _ := strings.Cut(filepath.ToSlash(filepath.Clean(word)), "/")
	return top
}

// Warnings are about options that do not do what they seem to.
func (p *Program) Warnings() []string { return p.keys.warnings }

// Review refuses a job whose scripts cannot start, as far as the client can tell. It returns settings for the tasks.
func (p *Program) Review(shipped *sidefile.Set, splits []input.Split) (map[string]string, error) {
	for _, c := range p.scripts() {
		for i, word := range files(c.words) {
			if err := p.check(shipped, c, word, i == 0); err != nil {
				return nil, conf.BadUsage(fmt.Errorf("%v cannot start: %w", c, err))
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
	if name, _ := interpreted(c.words); !isProgram && strings.HasSuffix(name, "sh") {
		return checkForShell(path, word)
	} else if !isProgram {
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
