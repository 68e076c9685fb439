package mrtest_test

import (
	"strconv"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
)

var numbers = mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[string, float64]) error {
	n, err := strconv.ParseFloat(line.Text, 64)
	out.Emit("all", n)
	return err
})

func mean(g mr.Group[string, float64], out *mr.Emitter[string, float64]) error {
	var sum, n float64
	for value := range g.Values() {
		sum, n = sum+value, n+1
	}
	out.Emit(g.Key, sum/n)
	return nil
}

func TestWrongCombinersAreCaught(t *testing.T) {
	halfway := func(a, b float64) float64 { return (a + b) / 2 }
	// A reducer that folds as the combiner does agrees with it when neither is reordered.
	folding := func(fold func(a, b float64) float64) mr.Stage {
		return mr.Reduce(numbers.Combine(fold), func(g mr.Group[string, float64], out *mr.Emitter[string, float64]) error {
			result, first := 0.0, true
			for value := range g.Values() {
				if first {
					result, first = value, false
				} else {
					result = fold(result, value)
				}
			}
			out.Emit(g.Key, result)
			return nil
		})
	}
	for name, stage := range map[string]mr.Stage{
		"a mean of means":              mr.Reduce(numbers.Combine(halfway), mean),
		"a reducer that counts values": mr.Reduce(numbers.Combine(mr.Add), mean),
		"not associative":              folding(halfway),
		"not commutative":              folding(func(a, _ float64) float64 { return a }),
	} {
		for _, input := range []string{"1\n2\n9\n", "1700000000\n1700000060\n1700001203\n"} {
			_, err := mrtest.Try(t.Context(), mr.Define(name, stage), mrtest.Case{Inputs: []string{input}})
			testkit.Fails(t, err, name, "combiner")
		}
	}
}

func TestRoundingIsNoFault(t *testing.T) {
	got := mrtest.Run(t, mr.Define("sum", mr.Reduce(numbers.Combine(mr.Add), mr.Sum)), "0.1\n0.2\n0.3\n")
	testkit.Equal(t, got, "all\t0.6000000000000001\n")
}

func TestAJobsFailureIsReturned(t *testing.T) {
	_, err := mrtest.Try(t.Context(), mr.Define("mean", mr.Reduce(numbers, mean)), mrtest.Case{Inputs: []string{"1\n", "x\n"}})
	testkit.Fails(t, err, "2.txt at line 1 (byte offset 0)", `parsing "x"`)
}

func TestPartsAreFoundInFoldersAndBesideSkippedRecords(t *testing.T) {
	byKey := mr.Map(mr.KeyValueLines(), func(line mr.KeyValue, out *mr.Emitter[string, string]) error {
		if line.Value == "" {
			return mr.BadRecord(strconv.ErrSyntax)
		}
		out.Emit(line.Key, line.Value)
		return nil
	}).To(mr.Text[string, string]().InFolders(func(key, _ string) string { return key }))
	result, err := mrtest.Try(t.Context(), mr.Define("folders", byKey),
		mrtest.Case{Inputs: []string{"b\t1\nbad\na\t2\n"}, Settings: map[string]any{"mapreduce.input.skip.bad.records": true}})
	testkit.Must(t, err)
	testkit.Equal(t, result.Parts, []string{"a\t2\n", "b\t1\n"})
}
