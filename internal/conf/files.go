package conf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Environment variables through which the bobbin command reaches a job's program.
const (
	DirVariable      = "BOBBIN_CONF_DIR"
	LogLevelVariable = "BOBBIN_LOG_LEVEL"
)

const (
	maxFileSize = 16 << 20
	maxIncludes = 100 // in all, starting from one file
)

// Load returns the settings of the site files in dir, or in the usual folder if
// dir is empty.
func Load(dir string) (*Settings, error) {
	s := new(Settings)
	dir, origin := findDir(dir)
	if dir != "" {
		absolute, _ := filepath.Abs(dir) // if that fails, so does reading it
		s.Set(CredentialsDir.Name, Entry{Value: absolute, Source: "the config folder", Literal: true, Shared: true})
		if err := s.addSiteFiles(dir); err != nil {
			return nil, fmt.Errorf("reading the settings in %s (%s): %w", dir, origin, err)
		}
	}
	if level := os.Getenv(LogLevelVariable); level != "" {
		s.Set(LogLevel.Name, Entry{Value: level, Source: "-loglevel or " + LogLevelVariable})
	}
	return s, nil
}

func findDir(given string) (dir, origin string) {
	if given != "" {
		return given, "from -config"
	}
	if dir := os.Getenv(DirVariable); dir != "" {
		return dir, "from -config or " + DirVariable
	}
	candidates := [][2]string{{os.Getenv("HADOOP_CONF_DIR"), "from HADOOP_CONF_DIR"}}
	if base, err := os.UserConfigDir(); err == nil {
		candidates = append(candidates, [2]string{filepath.Join(base, "bobbin"), "your config folder"})
	}
	for _, c := range append(candidates, [2]string{"/etc/bobbin", "the system's config folder"}) {
		if info, err := os.Stat(c[0]); err == nil && info.IsDir() {
			return c[0], c[1]
		}
	}
	return "", ""
}

// StateDir is where this user's daemons keep their data.
func StateDir() string {
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "bobbin")
	}
	home, _ := os.UserHomeDir() // with none, the path is relative
	return filepath.Join(home, ".local", "state", "bobbin")
}

// LocalClusterDir is the folder of the cluster that "bobbin cluster start" makes by default.
func LocalClusterDir() string { return filepath.Join(StateDir(), "cluster") }

// SiteFile returns the text of a site file with the given keys and values, in pairs.
func SiteFile(pairs ...string) []byte {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for pair := range slices.Chunk(pairs, 2) {
		file.Properties = append(file.Properties, property{pair[0], pair[1]})
	}
	text, _ := xml.MarshalIndent(file, "", "  ") // which has only strings
	return slices.Concat([]byte(xml.Header), text, []byte("\n"))
}

// ClientSite returns the site file of a client of the resource managers.
func ClientSite(addresses []string) []byte {
	return SiteFile(Framework.Name, "yarn", ResourceManagers.Name, strings.Join(slices.Compact(slices.Sorted(slices.Values(addresses))), ","))
}

// siteOrder is the order of the files that have one; others come before bobbin-site.xml.
var siteOrder = map[string]int{"core-site.xml": -4, "hdfs-site.xml": -3, "mapred-site.xml": -2, "yarn-site.xml": -1, "bobbin-site.xml": 1}

func (s *Settings) addSiteFiles(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	slices.SortStableFunc(files, func(a, b fs.DirEntry) int { return cmp.Compare(siteOrder[a.Name()], siteOrder[b.Name()]) })
	for _, file := range files {
		// The files of Hadoop's other servers are often readable by them alone.
		if name := file.Name(); strings.HasSuffix(name, "-site.xml") && name[0] != '.' {
			err := (&loader{settings: s, shared: true}).file(filepath.Join(dir, name))
			if err != nil && (siteOrder[name] != 0 || !errors.Is(err, fs.ErrPermission)) {
				return err
			}
		}
	}
	return nil
}

// addFile applies a file in Hadoop's XML format.
func (s *Settings) addFile(path string) error { return (&loader{settings: s}).file(path) }

// An element is a configuration, property, include or fallback.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []element  `xml:",any"`
}

// part returns the attribute of that name, or else the child's text.
func (e element) part(name string) string {
	if i := slices.IndexFunc(e.Attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.Attrs[i].Value
	}
	child, _ := e.child(name)
	return child.Text
}

func (e element) child(name string) (element, bool) {
	if i := slices.IndexFunc(e.Children, func(c element) bool { return c.XMLName.Local == name }); i >= 0 {
		return e.Children[i], true
	}
	return element{}, false
}

type loader struct {
	settings *Settings
	shared   bool
	includes int
	// blank, if set, ends the names whose empty value stands for a space.
	blank string
}

func (l *loader) file(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	root, err := parseXML(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return l.apply(path, root)
}

func parseXML(r io.Reader) (root element, err error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return root, err
	}
	if len(raw) > maxFileSize {
		return root, fmt.Errorf("a settings file may not pass %d MiB", maxFileSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return root, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(name string, in io.Reader) (io.Reader, error) {
		declared, err := parseEncoding(name)
		if declared == nil || !bytes.Equal(raw, data) { // a byte-order mark outranks the declaration
			return in, err
		}
		return declared.NewDecoder().Reader(in), nil
	}
	if err = decoder.Decode(&root); errors.Is(err, io.EOF) {
		return root, errors.New("there is no <configuration> element")
	}
	return root, err
}

func (l *loader) apply(path string, e element) error {
	switch e.XMLName.Local {
	case "property":
		return l.property(path, e)
	case "include":
		return l.include(path, e)
	case "configuration", "fallback":
		for _, child := range e.Children {
			if err := l.apply(path, child); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("%s: found <%s> where <configuration> or <property> belongs", path, e.XMLName.Local)
}

func (l *loader) property(path string, e element) error {
	name, value := strings.TrimSpace(e.part("name")), e.part("value")
	if name == "" && strings.TrimSpace(value) != "" {
		return fmt.Errorf("%s: a <property> has a value and no <name>", path)
	}
	earlier, _ := l.settings.Entry(name)
	if value == "" && earlier.Value == "" && l.blank != "" && strings.HasSuffix(name, l.blank) {
		value = " "
	}
	// As in Hadoop, an empty value overrides nothing.
	if name != "" && value != "" && !earlier.Final {
		l.settings.Set(name, Entry{Value: value, Source: path, Shared: l.shared, Final: strings.TrimSpace(e.part("final")) == "true"})
	}
	return nil
}

func (l *loader) include(path string, e element) error {
	if l.includes++; l.includes > maxIncludes {
		return fmt.Errorf("%s: over %d includes; does a file include itself?", path, maxIncludes)
	}
	target := strings.TrimPrefix(e.part("href"), "file://")
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	err := l.file(target)
	if fallback, ok := e.child("fallback"); ok && errors.Is(err, fs.ErrNotExist) {
		return l.apply(path, fallback)
	}
	return err
}
