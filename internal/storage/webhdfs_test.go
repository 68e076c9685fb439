package storage

import (
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestWebSitesFollowTheSiteFiles(t *testing.T) {
	const web, ha = "dfs.namenode.http-address", "dfs.ha.namenodes.ns=a,b dfs.namenode.rpc-address.ns.a=one:8020 dfs.namenode.rpc-address.ns.b=two:1 "
	for _, c := range []struct{ authority, settings, want string }{
		{"nn", "", "http://nn:9870"},
		{"nn:9000", "dfs.http.policy=HTTPS_ONLY", "https://nn:9871"},
		{"nn:1234", "", ""},
		{"nn:1234", web + "=0.0.0.0:50070", "http://nn:50070"},
		{"nn:1234", web + "=other:50070", ""},
		{"nn:1234", web + "=other:50070 fs.defaultFS=hdfs://nn:1234/", "http://other:50070"},
		{"ns", ha + web + ".ns.b=web:2", "http://one:9870 http://web:2"},
	} {
		settings := new(conf.Settings)
		for pair := range strings.FieldsSeq(c.settings) {
			key, value, _ := strings.Cut(pair, "=")
			settings.Set(key, conf.Entry{Value: value})
		}
		sites, err := webSites(settings, c.authority)
		testkit.Must(t, err)
		testkit.Equal(t, strings.Join(sites, " "), c.want)
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add(`{"LocatedBlocks":{"locatedBlocks":[{"startOffset":0,"block":{"numBytes":5},"locations":[{"hostName":"a","ipAddr":"b"}]},{"startOffset":5}]}}`)
	f.Add(`{"LocatedBlocks":{"locatedBlocks":[{"startOffset":9223372036854775807,"block":{"numBytes":5}}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		blocks, _ := parseBlocks(strings.NewReader(text))
		var end int64
		for _, b := range blocks {
			testkit.Equal(t, end <= b.Offset && b.Offset <= b.Offset+b.Length, true)
			end = b.Offset + b.Length
		}
	})
}
