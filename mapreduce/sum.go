package mapreduce

import "fmt"

// Number is the types that [Add] and [Sum] work on.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Add is a combiner that adds. If the sum of integers overflows it panics, which
// fails the job, where + would give a wrong count.
func Add[V Number](a, b V) V {
	sum := a + b
	if b > 0 && sum < a || b < 0 && sum > a {
		panic(overflow[V]{a, b})
	}
	return sum
}

type overflow[V Number] struct{ a, b V }

func (o overflow[V]) Error() string {
	return fmt.Sprintf("%v + %v overflows %T; use a wider type", o.a, o.b, o.a)
}

// Sum is a reducer that emits each key with the sum of its values.
func Sum[K any, V Number](group Group[K, V], out *Emitter[K, V]) error {
	var sum V
	for value := range group.Values() {
		sum = Add(sum, value)
	}
	out.Emit(group.Key, sum)
	return nil
}

// Identity is a reducer that emits every record as it is, so the job sorts.
func Identity[K, V any](group Group[K, V], out *Emitter[K, V]) error {
	for key, value := range group.All() {
		out.Emit(key, value)
	}
	return nil
}
