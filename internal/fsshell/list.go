package fsshell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

func orHome(args []string) []string {
	if len(args) == 0 {
		return []string{"."}
	}
	return args
}

// A lister prints columns that only ever widen, as Hadoop's do.
type lister struct {
	*shell
	owner, group, size int
}

func (s *shell) ls(args []string) error {
	l := &lister{shell: s, size: 10}
	s.forEach(s.existing(s.settings, orHome(args)), func(i item) error {
		if i.isDir() && !s.has("d") {
			return l.folder(i)
		}
		l.print([]item{i})
		return nil
	})
	return nil
}

func (l *lister) time(i item) int64 {
	if l.has("u") {
		return i.Accessed
	}
	return i.Modified
}

func (l *lister) folder(dir item) error {
	items, err := l.children(dir)
	if err != nil {
		return err
	}
	if len(items) > 0 && !l.has("R") && !l.has("C") {
		l.println(fmt.Sprintf("Found %d items", len(items)))
	}
	slices.SortStableFunc(items, func(a, b item) int {
		order := cmp.Compare(a.name, b.name)
		if l.has("t") {
			order = cmp.Compare(l.time(b), l.time(a))
		} else if l.has("S") {
			order = cmp.Compare(b.size(), a.size())
		}
		if l.has("r") {
			return -order
		}
		return order
	})
	l.print(items)
	return nil
}

func (l *lister) print(items []item) {
	for _, i := range items {
		l.owner, l.group, l.size = max(l.owner, len(i.Owner)), max(l.group, len(i.Group)), max(l.size, len(strconv.FormatInt(i.size(), 10)))
	}
	for _, i := range items {
		line := i.name
		if l.has("q") {
			line = strings.Map(func(r rune) rune {
				if !unicode.IsGraphic(r) {
					return '?'
				}
				return r
			}, line)
		}
		kind, replication := "-", strconv.Itoa(i.Replication)
		if i.isDir() {
			kind, replication = "d", "-"
		}
		if !l.has("C") {
			line = fmt.Sprintf("%s%s %3s %-*s %-*s %*s %s %s", kind, permissions(i.Mode), replication, l.owner, i.Owner, l.group, i.Group,
				l.size, l.number(i.size()), time.Unix(0, l.time(i)).Format("2006-01-02 15:04"), line)
		}
		if l.println(line); i.isDir() && !i.link && l.has("R") && !l.has("d") {
			l.report(l.folder(i))
		}
	}
}

func permissions(mode fs.FileMode) string {
	text := []byte(mode.Perm().String()[1:])
	if mode&fs.ModeSticky != 0 {
		text[8] = "Tt"[mode&1]
	}
	return string(text)
}

// number prints n, with -h in powers of 1024.
func (s *shell) number(n int64) string {
	if n < 1024 || !s.has("h") {
		return strconv.FormatInt(n, 10)
	}
	for i := 0; ; i++ {
		unit := int64(1) << (10 * (i + 1))
		switch rounded := math.Round(float64(n)/float64(unit)*10) / 10; {
		case rounded >= 1024:
		case n%unit == 0:
			return fmt.Sprintf("%d %c", n/unit, "KMGTPE"[i])
		default:
			return fmt.Sprintf("%.1f %c", rounded, "KMGTPE"[i])
		}
	}
}

type usage struct{ folders, files, bytes, withReplicas int64 }

// measure adds an item, and all below it but for what links within it lead to.
func (s *shell) measure(i item, total *usage) error {
	if !i.isDir() {
		total.files, total.bytes, total.withReplicas = total.files+1, total.bytes+i.Size, total.withReplicas+i.Size*int64(i.Replication)
		return nil
	}
	total.folders++
	items, err := s.children(i)
	for _, inner := range items {
		if inner.link && inner.isDir() {
			total.folders++
		} else if err == nil {
			err = s.measure(inner, total)
		}
	}
	return err
}

func (s *shell) count(args []string) error {
	const format = "%12s %12s %18s %s"
	if s.has("v") {
		s.println(fmt.Sprintf(format, "DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE", "PATHNAME"))
	}
	s.forEach(s.existing(s.settings, args), func(i item) error {
		var u usage
		err := s.measure(i, &u)
		if err == nil {
			s.println(fmt.Sprintf(format, s.number(u.folders), s.number(u.files), s.number(u.bytes), i.name))
		}
		return err
	})
	return nil
}

func (s *shell) du(args []string) error {
	var rows [][3]string
	if s.has("v") {
		rows = append(rows, [3]string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"})
	}
	add := func(i item) error {
		var u usage
		err := s.measure(i, &u)
		if err == nil {
			rows = append(rows, [3]string{s.number(u.bytes), s.number(u.withReplicas), i.name})
		}
		return err
	}
	s.forEach(s.existing(s.settings, orHome(args)), func(i item) error {
		if !i.isDir() || s.has("s") {
			return add(i)
		}
		items, err := s.children(i)
		s.forEach(items, add)
		return err
	})
	var widths [2]int
	for _, row := range rows {
		widths = [2]int{max(widths[0], len(row[0])), max(widths[1], len(row[1]))}
	}
	for _, row := range rows {
		s.println(fmt.Sprintf("%-*s  %-*s  %s", widths[0], row[0], widths[1], row[1], row[2]))
	}
	return nil
}

func checkStat(_ *shell, args []string) error {
	if len(args) == 1 && strings.Contains(args[0], "%") {
		return errors.New("a format needs a path after it")
	}
	return nil
}

func (s *shell) stat(args []string) error {
	format := "%y"
	if strings.Contains(args[0], "%") {
		format, args = args[0], args[1:]
	}
	s.forEach(s.existing(s.settings, args), func(i item) error {
		var line strings.Builder
		for n := 0; n < len(format); n++ {
			if format[n] != '%' {
				line.WriteByte(format[n])
			} else if n++; n < len(format) {
				fmt.Fprint(&line, statField(i, format[n:n+1]))
			}
		}
		s.println(line.String())
		return nil
	})
	return nil
}

func statField(i item, letter string) any {
	kind, octal := "regular file", uint64(i.Mode.Perm())
	if i.isDir() {
		kind, i.BlockSize = "directory", 0
	}
	if i.Mode&fs.ModeSticky != 0 {
		octal |= 0o1000
	}
	accessed, modified := time.Unix(0, i.Accessed).UTC(), time.Unix(0, i.Modified).UTC()
	value, known := map[string]any{
		"a": strconv.FormatUint(octal, 8), "A": permissions(i.Mode), "b": i.size(), "F": kind, "g": i.Group, "n": storage.Base(i.path),
		"o": i.BlockSize, "r": i.Replication, "u": i.Owner,
		"x": accessed.Format(time.DateTime), "X": accessed.UnixMilli(), "y": modified.Format(time.DateTime), "Y": modified.UnixMilli(),
	}[letter]
	if !known {
		return letter
	}
	return value
}

func checkTest(s *shell, _ []string) error {
	given := 0
	for name := range s.on {
		if s.has(name) {
			given++
		}
	}
	if given != 1 {
		return errors.New("give one of -d, -e, -f, -s and -z")
	}
	return nil
}

func (s *shell) test(args []string) error {
	items, err := expand(s.settings, args[0])
	s.failed = slices.ContainsFunc(items, func(i item) bool {
		return !i.exists || s.has("d") && !i.isDir() || s.has("f") && !i.Mode.IsRegular() || s.has("s") && i.size() == 0 || s.has("z") && i.size() > 0
	})
	return err
}
