package streaming

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// A fieldList is some numbered fields, and then perhaps all from one on.
type fieldList struct {
	fields []int
	from   int // or -1
}

const maxSelected = 10_000

var (
	rangePattern = regexp.MustCompile(`^(\d{1,4})$|^(\d{0,4})-(\d{0,4})$`)
	errSelection = errors.New("want KEY:VALUE, each a list such as 6,1-3,8- of up to 10,000 fields")
)

func parseFieldList(text string) (fieldList, error) {
	list := fieldList{from: -1}
	for item := range strings.SplitSeq(text, ",") {
		match := rangePattern.FindStringSubmatch(item)
		if match == nil && item != "" || len(list.fields) > maxSelected {
			return list, errSelection
		} else if match == nil {
			continue
		}
		first, _ := strconv.Atoi(match[1] + match[2]) // none is 0
		last, err := strconv.Atoi(match[1] + match[3])
		if err != nil {
			list.from = first
		}
		for n := first; n <= last && err == nil; n++ {
			list.fields = append(list.fields, n)
		}
	}
	return list, nil
}

func (l fieldList) isEmpty() bool { return len(l.fields) == 0 && l.from < 0 }

func (l fieldList) join(b []byte, fields []string, separator string) []byte {
	for _, n := range l.fields {
		if n < len(fields) {
			b = append(b, fields[n]...)
		}
		b = append(b, separator...)
	}
	for n := l.from; n >= 0 && n < len(fields); n++ {
		b = append(append(b, fields[n]...), separator...)
	}
	return b[:max(len(b)-len(separator), 0)]
}

// selection is FieldSelectionMapReduce. As in Hadoop, a range with no end counts only
// in the value, and a record with no key has its value for one.
func selection(settings *conf.Settings, spec conf.Key[string], ignoreKey bool) (step, error) {
	keyText, valueText, _ := strings.Cut(spec.Get(settings), ":")
	keys, keyErr := parseFieldList(keyText)
	values, valueErr := parseFieldList(valueText)
	if keyErr != nil || valueErr != nil {
		return step{}, settings.Invalid(spec.Name, errSelection)
	}
	if keys.from = -1; keys.isEmpty() {
		keys, values = values, keys
	}
	separator := conf.SelectSeparator.Get(settings)
	return step{bare: values.isEmpty() && spec.Name == conf.SelectInReduce.Name, run: func(_ task, feed func(sink) error, emit sink) error {
		var fields []string
		var newKey, newValue []byte
		return feed(func(key, value string) error {
			if fields = fields[:0]; !ignoreKey {
				fields = slices.AppendSeq(fields, strings.SplitSeq(key, separator))
			}
			fields = slices.AppendSeq(fields, strings.SplitSeq(value, separator))
			for len(fields) > 0 && fields[len(fields)-1] == "" { // as Java's split drops them
				fields = fields[:len(fields)-1]
			}
			newKey, newValue = keys.join(newKey[:0], fields, separator), values.join(newValue[:0], fields, separator)
			return emit(view.String(newKey), view.String(newValue))
		})
	}}, nil
}
