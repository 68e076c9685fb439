//go:build interop

package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
)

func streamingInputs() testkit.Files {
	random := rand.New(rand.NewPCG(3, 3))
	words := strings.Fields("warp weft loom é 纺织 🧵 Heddle a ab shuttle")
	var table, dotted, typed strings.Builder
	for i, n := range random.Perm(600) {
		word := words[random.IntN(len(words))]
		fmt.Fprintf(&table, "%s\t%.2f\t%d\tx y\n", word, float64(n-300)/4, i)
		fmt.Fprintf(&dotted, "%d.%d.%d.%s\n", random.IntN(12), random.IntN(12), n, word)
		for _, kind := range []string{"LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum", "StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram"} {
			fmt.Fprintf(&typed, "%s:%s\t%d\n", kind, word, random.IntN(40)-9)
		}
	}
	return testkit.Files{
		"table": table.String(), "dotted": dotted.String(), "typed": typed.String(),
		"odd/a": "\ufeffone\r\ntwo\tb\rthree\t\t\n\n\xff\xfe\x00\nlast", "odd/b": "only\n", "odd/c": "",
	}
}

func TestInteropStreaming(t *testing.T) {
	t.Parallel()
	const (
		lib        = "org.apache.hadoop.mapred.lib."
		byFields   = "-partitioner|" + lib + "KeyFieldBasedPartitioner"
		comparator = "-Dmapreduce.job.output.key.comparator.class=" + lib + "KeyFieldBasedComparator"
		sum        = `awk -F\t '$1 != k && NR > 1 { print k "\t" n; n = 0 } { k = $1; n += $2 } END { print k "\t" n }'`
	)
	dir := t.TempDir()
	command(t, root, filepath.Join(root, "test", "hadoop", "hadoop")).exits(t, 0) // which installs it, once
	streamingInputs().Write(t, dir)
	bobbin(t, dir, "jar", "streaming", "-input", "table", "-output", "sequence", "-mapper", "cat", "-outputformat", "SequenceFileOutputFormat").exits(t, 0)
	for name, line := range map[string]string{
		"count":    "-input|table|-mapper|" + `awk '{ print $1 "\t1" }'` + "|-combiner|" + sum + "|-reducer|" + sum + "|-numReduceTasks|3",
		"odd":      "-input|odd|-mapper|cat|-reducer|NONE",
		"empty":    "-input|odd|-mapper|cat|-reducer|wc -l|-numReduceTasks|9",
		"identity": "-input|table|-numReduceTasks|3",
		"sort": comparator + "|-Dmapreduce.partition.keycomparator.options=-k1,1r -k2,2nr|-Dstream.num.map.output.key.fields=2|" +
			"-Dmapreduce.partition.keypartitioner.options=-k1,1|" + byFields + "|-input|table|-mapper|cat|-reducer|cat|-numReduceTasks|4",
		"dots": "-Dstream.map.output.field.separator=.|-Dstream.num.map.output.key.fields=3|-Dmap.output.key.field.separator=.|-Dnum.key.fields.for.partition=2|" +
			"-Dstream.reduce.input.field.separator=::|-Dstream.reduce.output.field.separator=::|-Dmapreduce.output.textoutputformat.separator==|" +
			byFields + "|-input|dotted|-mapper|cat|-reducer|cat|-numReduceTasks|5",
		"aggregate": "-input|typed|-mapper|cat|-reducer|aggregate|-numReduceTasks|2",
		"lines":     "-Dmapreduce.input.lineinputformat.linespermap=700|-input|table|-inputformat|" + lib + "NLineInputFormat|-mapper|cat|-reducer|NONE",
		"pairs":     "-input|odd|-inputformat|KeyValueTextInputFormat|-mapper|cat|-lazyOutput|-reducer|NONE",
		"sequence":  "-input|sequence|-inputformat|SequenceFileAsTextInputFormat|-mapper|cat|-reducer|NONE",
		"keys":      "-Dstream.reduce.output=keyonlytext|-input|dotted|-mapper|cat|-reducer|cut -f1",
		"select": "-Dmapreduce.fieldsel.map.output.key.value.fields.spec=2,0-1:3-|" +
			"-Dmapreduce.fieldsel.reduce.output.key.value.fields.spec=3,7:0,1-|-Dmapreduce.job.output.key.class=org.apache.hadoop.io.Text|-input|table|" +
			"-mapper|" + lib + "FieldSelectionMapReduce|-reducer|" + lib + "FieldSelectionMapReduce",
		"variables": "-Dmy.own=1|-input|odd|-cmdenv|A=b|-reducer|NONE|-mapper|" +
			`sh -c "cat >/dev/null; printenv A my_own map_input_file mapreduce_map_input_length mapreduce_task_partition mapred_task_is_map mapreduce_job_maps mapreduce_input_fileinputformat_inputdir"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, args := t.TempDir(), strings.Split(line, "|")
			ours := bobbin(t, dir, slices.Concat([]string{"hadoop", "jar", "hadoop-streaming-3.4.2.jar"}, args, []string{"-output", run + "/ours"})...)
			theirs := hadoop(t, dir, "org.apache.hadoop.streaming.HadoopStreaming", append(args, "-output", run+"/theirs")...)
			counters := recordCounters
			if strings.Contains(line, "NONE") {
				counters = counters[:2]
			}
			sameAsHadoop(t, run, ours, theirs, counters...)
		})
	}
}

func TestInteropMrjob(t *testing.T) {
	t.Parallel()
	hdfs, c := servers.SharedHDFS(t), startCluster(t, 1, 2)
	streamingInputs().Write(t, c.work)
	testkit.Files{"poison": "poison\n"}.Write(t, c.work)
	testkit.Files{"core-site.xml": "<configuration><property><name>fs.defaultFS</name><value>" + hdfs.URI() + "</value></property></configuration>"}.Write(t, c.config())
	mrjob := func(args ...string) *process {
		p := command(t, c.work, filepath.Join(root, ".cache", "mrjob", "bin", "python"), append([]string{filepath.Join(root, "test", "mrjob", "ranks.py"), "--no-conf"}, args...)...)
		p.Env = append(os.Environ(), "BOBBIN_CONF_DIR="+c.config(), "PATH="+bin+":"+os.Getenv("PATH"))
		return p
	}
	onHadoop := func(args ...string) *process {
		return mrjob(append([]string{"-r", "hadoop", "--hadoop-bin", "bobbin hadoop", "--hadoop-streaming-jar", "hadoop-streaming.jar",
			"--hadoop-tmp-dir", hdfs.NewPath()[len(hdfs.URI()):], "--python-bin", filepath.Join(root, ".cache", "mrjob", "bin", "python")}, args...)...)
	}
	sorted := func(p *process) []string { return slices.Sorted(strings.Lines(p.exits(t, 0).stdout.String())) }

	inline, ours := mrjob("table", "dotted"), onHadoop("-D", "mapreduce.job.reduces=2", "table", "dotted")
	testkit.Equal(t, sorted(ours), sorted(inline))
	testkit.Equal(t, ours.counter(t, "Lines"), int64(1200))
	testkit.Equal(t, ours.counter(t, "Distinct words"), inline.counter(t, "Distinct words"))
	ours.says(t, "Submitted application application_").says(t, "map 100% reduce 100%")

	failed := onHadoop("-D", "mapreduce.map.maxattempts=1", "poison").exits(t, 1, "Probable cause of failure")
	_, cause, _ := strings.Cut(failed.stderr.String(), "Probable cause of failure")
	if !strings.Contains(cause, "cannot digest this") {
		t.Errorf("mrjob did not find the cause in:\n%s", &failed.stderr)
	}
}
