//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A size is how many bytes of text an input has, before any compression.
type size struct {
	name  string
	bytes int
}

var (
	small, usual, large = size{"small", 1e5}, size{"usual", 1e8}, size{"large", 1e9}
	sizes               = []size{small, usual, large}
)

func (s size) String() string {
	return map[size]string{small: "100 KB", usual: "100 MB", large: "1 GB"}[s]
}

// A dataset is an input that can be made at any size: a file, or a folder of files.
type dataset struct {
	name  string
	write func(b *bench, path string, s size, random *rand.Rand)
}

// keptLarge is how many large inputs stay on disk.
const keptLarge = 10

// dataset returns the path of an input, which it makes on first use.
func (b *bench) dataset(d dataset, s size) string {
	home := filepath.Join(b.input("wide"), s.name)
	return filepath.Join(generate(filepath.Join(home, d.name), func(dir string, random *rand.Rand) {
		d.write(b, filepath.Join(dir, d.name), s, random)
		// The newest make way. If the oldest did, a whole run would find none that it could use again.
		others := slices.DeleteFunc(must(filepath.Glob(home+"/*")), func(path string) bool { return filepath.Ext(path) == ".new" })
		slices.SortFunc(others, func(x, y string) int { return must(os.Stat(x)).ModTime().Compare(must(os.Stat(y)).ModTime()) })
		for i := keptLarge - 1; s == large && i < len(others); i++ {
			check(os.RemoveAll(others[i]))
		}
	}), d.name)
}

// fill writes whole lines until the file has had the given number of bytes.
func fill(path string, total int, next liner) {
	writeFile(path, func(w io.Writer) {
		var line []byte
		for i := 0; total > 0; i++ {
			line = next(line[:0], i)
			total -= must(w.Write(line))
		}
	})
}

func ofLines(name string, lines func(*rand.Rand) liner) dataset {
	return dataset{name, func(_ *bench, path string, s size, random *rand.Rand) { fill(path, s.bytes, lines(random)) }}
}

// ofWords has ten words on a line. They are numbered from 0.
func ofWords(name string, words func(*rand.Rand) liner) dataset {
	return ofLines(name, func(random *rand.Rand) liner {
		word := words(random)
		return func(line []byte, i int) []byte {
			for j := range 10 {
				line = append(word(line, 10*i+j), ' ')
			}
			line[len(line)-1] = '\n'
			return line
		}
	})
}

// ofProse reads the prose round and round. Its few stray bytes, which engines treat differently, become question marks.
func ofProse(name string, write func(path string, total int, prose liner)) dataset {
	return dataset{name, func(b *bench, path string, s size, _ *rand.Rand) {
		file := must(os.Open(b.input("prose")))
		defer file.Close()
		lines := bufio.NewScanner(file)
		write(path, s.bytes, func(line []byte, _ int) []byte {
			for !lines.Scan() {
				check(lines.Err())
				must(file.Seek(0, io.SeekStart))
				lines = bufio.NewScanner(file)
			}
			for i, c := range lines.Bytes() {
				if c > '~' || c < ' ' && c != '\t' {
					lines.Bytes()[i] = '?'
				}
			}
			return append(append(line, lines.Bytes()...), '\n')
		})
	}}
}

var (
	proseText = ofProse("prose", fill)
	gzipped   = ofProse("prose.gz", fill)
	tinyFiles = ofProse("files", func(path string, total int, prose liner) {
		for i := range total / 1e4 {
			fill(fmt.Sprintf("%s/%06d", path, i), 1e4, prose)
		}
	})
	// Its lines are joined as they are written: a child's peak memory counts from this process's.
	longLines = ofProse("long", func(path string, total int, prose liner) {
		length, written := 0, 0
		fill(path, total, func(line []byte, i int) []byte {
			line = prose(line, i)
			if length, written = length+len(line), written+len(line); length < 1e7 && written < total {
				line[len(line)-1] = ' '
			} else {
				length = 0
			}
			return line
		})
	})
)

// zipf returns a number below n, each about as often as 1 over its rank.
func zipf(random *rand.Rand, n int) int { return int(math.Pow(float64(n), random.Float64())) - 1 }

// scramble maps numbers one to one to others that look random.
func scramble(i int) uint64 {
	x := uint64(i+1) * 0x9e3779b97f4a7c15
	return (x ^ x>>29) * 0xbf58476d1ce4e5b9
}

func appendHex(line []byte, x uint64) []byte {
	for shift := 60; shift >= 0; shift -= 4 {
		line = append(line, "0123456789abcdef"[x>>shift&15])
	}
	return line
}

// chinese has no spaces: a million phrases of two to nine characters, between full-width commas and stops.
var chinese = ofLines("chinese", func(random *rand.Rand) liner {
	return func(line []byte, _ int) []byte {
		for range 5 + random.IntN(20) {
			phrase := scramble(zipf(random, 1e6))
			for n := 2 + phrase>>61; n > 0; n-- {
				phrase = scramble(int(phrase))
				line = append(line, string(0x4e00+rune(phrase>>32%3500))...)
			}
			line = append(line, []string{"，", "，", "。"}[random.IntN(3)]...)
		}
		return append(line, '\n')
	}
})

var accessLog = ofLines("urls", func(random *rand.Rand) liner {
	sections := names(random, 30, 4)
	return func(line []byte, i int) []byte {
		client, page := scramble(zipf(random, 1e5)), zipf(random, 2e6)
		line = fmt.Appendf(line, "10.%d.%d.%d - - [", byte(client>>40), byte(client>>48), byte(client>>56))
		line = newYear.Add(time.Duration(i/100)*time.Second).AppendFormat(line, "02/Jan/2006:15:04:05 -0700")
		return fmt.Appendf(line, `] "GET https://shop.example.com/catalogue/v2/departments/%s/products/details?utm_source=newsletter&item=%d HTTP/1.1" 200 %d`+"\n",
			sections[page%len(sections)], page, random.IntN(50_000))
	}
})

var allDistinct = ofWords("distinct", func(random *rand.Rand) liner {
	return func(line []byte, i int) []byte { return appendHex(appendHex(line, scramble(i)), random.Uint64()) }
})

var hotKey = ofWords("skew", func(random *rand.Rand) liner {
	return func(line []byte, _ int) []byte {
		if random.IntN(10) > 0 {
			return appendHex(line, 1<<63)
		}
		return appendHex(line, scramble(random.IntN(1e6)))
	}
})

// ofKeys draws evenly from 250,000 keys, which key makes 128 bytes long.
func ofKeys(name string, key liner) dataset {
	return ofWords(name, func(random *rand.Rand) liner {
		return func(line []byte, _ int) []byte { return key(line, random.IntN(250_000)) }
	})
}

var (
	harmlessKeys = ofKeys("harmless", func(line []byte, key int) []byte {
		for i := range 8 {
			line = appendHex(line, scramble(8*key+i))
		}
		return line
	})
	// "Aa" and "BB" have one hash in Java, and so have all strings of as many of them.
	javaHashes = ofKeys("java-hashes", func(line []byte, key int) []byte {
		for bit := range 64 {
			line = append(line, "AaBB"[scramble(key)>>bit&1*2:][:2]...)
		}
		return line
	})
	// A third of the keys differ only at the start, a third in the middle, and a third at the end.
	affixes = ofKeys("affixes", func(line []byte, key int) []byte {
		before := key % 3 * len(padding) / 2
		return append(appendHex(append(line, padding[:before]...), uint64(key)), padding[before:]...)
	})
	padding = strings.Repeat("x", 112)
)

func records(name string, length int) dataset {
	return ofLines(name, func(random *rand.Rand) liner {
		return func(line []byte, _ int) []byte { return appendRecord(line, random, length) }
	})
}

// ordered is records whose keys rise or fall.
func ordered(name string, step int) dataset {
	return ofLines(name, func(random *rand.Rand) liner {
		return func(line []byte, i int) []byte {
			line = appendRecord(line, random, 100)
			copy(line, strconv.Itoa(5e9+i*step))
			return line
		}
	})
}

func orderLines(name, header, format string) dataset {
	return ofLines(name, func(random *rand.Rand) liner {
		order := orders(random, format, 1e6, names(random, 20, 3), names(random, 200, 5))
		return func(line []byte, i int) []byte {
			if i == 0 {
				line = append(line, header...)
			}
			return order(line, i)
		}
	})
}

var (
	ordersCSV     = orderLines("orders.csv", csvHeader, csvOrder)
	ordersJSON    = orderLines("orders.jsonl", "", jsonOrder)
	ordersParquet = dataset{"orders.parquet", func(b *bench, path string, s size, _ *rand.Rand) {
		run(b.peerProgram("duckdb"), "-c", fmt.Sprintf("copy (from read_csv(%s)) to %s", quoteSQL(b.dataset(ordersCSV, s)), quoteSQL(path)))
	}}
)
