//go:build linux

package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"
)

// generators make inputs from a fixed seed, in a folder of their own.
var generators = map[string]func(dir string, random *rand.Rand){
	"records": func(dir string, random *rand.Rand) {
		var line []byte
		writeRows(dir+"/lines", "", 10_000_000, func(w io.Writer, _ int) {
			line = appendRecord(line[:0], random, 100)
			must(w.Write(line))
		})
	},
	"shop": shop,
	"logs": logs,
}

// generated returns the path of a file of a generated input, which it makes on first use.
func (b *bench) generated(name, file string) string {
	return filepath.Join(generate(b.input(name), generators[name]), file)
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// generate fills the folder dir, unless it is there, and returns it.
func generate(dir string, generator func(dir string, random *rand.Rand)) string {
	if _, err := os.Stat(dir); err != nil {
		check(os.RemoveAll(dir + ".new"))
		check(os.MkdirAll(dir+".new", 0o777))
		generator(dir+".new", seeded())
		check(os.Rename(dir+".new", dir))
	}
	return dir
}

// appendRecord appends a random line with a key of ten bytes. Its length is a multiple of four.
func appendRecord(line []byte, random *rand.Rand, length int) []byte {
	start := len(line)
	for len(line) < start+length {
		line = base64.StdEncoding.AppendEncode(line, []byte{byte(random.Uint32()), byte(random.Uint32()), byte(random.Uint32())})
	}
	line[start+10], line[len(line)-1] = '\t', '\n'
	return line
}

func writeRows(path, header string, n int, row func(w io.Writer, i int)) {
	writeFile(path, func(w io.Writer) {
		must(io.WriteString(w, header))
		for i := range n {
			row(w, i)
		}
	})
}

func writeFile(path string, write func(io.Writer)) {
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	file := must(os.Create(path))
	var stream io.WriteCloser = file
	if filepath.Ext(path) == ".gz" {
		defer func() { check(file.Close()) }()
		stream = gzip.NewWriter(file)
	}
	w := bufio.NewWriterSize(stream, 1<<16)
	write(w)
	check(w.Flush())
	check(stream.Close())
}

func name(random *rand.Rand, syllables int) (s string) {
	for range syllables {
		s += string("bdfgklmnprstvz"[random.IntN(14)]) + string("aeiou"[random.IntN(5)])
	}
	return s
}

func names(random *rand.Rand, n, syllables int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(name(random, syllables), i%10))
	}
	return all
}

// skewed returns a number below n, the low ones more often.
func skewed(random *rand.Rand, n int) int { return random.IntN(1 + random.IntN(n)) }

var newYear = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// shop is 1 GB of CSV: a million customers, and their 18 million orders.
func shop(dir string, random *rand.Rand) {
	const customers = 1_000_000
	cities, regions, products := names(random, 2000, 4), names(random, 20, 3), names(random, 200, 5)
	writeRows(dir+"/customers.csv", "customer,name,city\n", customers, func(w io.Writer, i int) {
		fmt.Fprintf(w, "%d,%s %s,%s\n", i, name(random, 2), name(random, 4), cities[skewed(random, len(cities))])
	})
	order := orders(random, csvOrder, customers, regions, products)
	var line []byte
	writeRows(dir+"/orders.csv", csvHeader, 18_000_000, func(w io.Writer, i int) {
		line = order(line[:0], i)
		must(w.Write(line))
	})
}

const (
	csvHeader = "id,customer,day,region,product,quantity,cents\n"
	csvOrder  = "%d,%d,%s,%s,%s,%d,%d\n"
	jsonOrder = `{"id":%d,"customer":%d,"day":"%s","region":"%s","product":"%s","quantity":%d,"cents":%d}` + "\n"
)

// A liner appends line i of an input.
type liner func(line []byte, i int) []byte

func orders(random *rand.Rand, format string, customers int, regions, products []string) liner {
	var days []string
	for day := range 365 {
		days = append(days, newYear.AddDate(0, 0, day).Format(time.DateOnly))
	}
	return func(line []byte, i int) []byte {
		return fmt.Appendf(line, format, i, skewed(random, customers), days[random.IntN(len(days))],
			regions[skewed(random, len(regions))], products[skewed(random, len(products))], 1+random.IntN(9), 100+random.IntN(99_900))
	}
}

// logs is 1 GB of a week's page views as JSON, in eight gzip files, and the sections of most pages.
func logs(dir string, random *rand.Rand) {
	const files, each = 8, 500_000
	pages, sections, users := names(random, 5000, 7), names(random, 30, 3), names(random, 200_000, 6)
	writeRows(dir+"/pages.csv", "page,section\n", 4500, func(w io.Writer, i int) { fmt.Fprintf(w, "/p/%s,%s\n", pages[i], sections[i%len(sections)]) })
	recent, now := make([]string, 500), newYear
	for f := range files {
		writeRows(fmt.Sprintf("%s/views/%d.jsonl.gz", dir, f), "", each, func(w io.Writer, _ int) {
			now = now.Add(time.Duration(1+random.IntN(300)) * time.Millisecond)
			user := &recent[random.IntN(len(recent))]
			if *user == "" || random.IntN(8) == 0 {
				*user = users[skewed(random, len(users))]
			}
			fmt.Fprintf(w, `{"time":%q,"user":%q,"page":"/p/%s","status":%d,"bytes":%d,"ip":"10.%d.%d.%d","referrer":"https://example.com/p/%s",`+
				`"agent":"Mozilla/5.0 (X11; Linux x86_64) Firefox/%d.0","geo":{"lat":%.2f,"lon":%.2f}}`+"\n",
				now.Format("2006-01-02T15:04:05.000Z"), *user, pages[skewed(random, len(pages))], []int{200, 200, 200, 200, 200, 200, 200, 304, 404, 500}[random.IntN(10)],
				random.IntN(200_000), random.IntN(256), random.IntN(256), random.IntN(256), pages[skewed(random, len(pages))], 120+random.IntN(30),
				180*random.Float64()-90, 360*random.Float64()-180)
		})
	}
}
