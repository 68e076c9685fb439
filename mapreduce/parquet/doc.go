// Package parquet reads and writes Parquet files as rows of a struct. Only a job
// that imports it links it.
//
// Each field is a column, and only those columns are read. A field takes the
// column of its name, or failing that the one that differs in case and underscores
// alone, so UserID reads user_id. A tag gives another name, and options:
//
//	type Order struct {
//		ID     int64     `parquet:"order_id"`
//		Note   *string   // nil is null
//		Coupon string    `parquet:"coupon,optional"`     // the zero value is null
//		Rank   int32     `parquet:"rank,ifpresent"`      // zero if the file lacks the column
//		Day    time.Time `parquet:"day,date"`
//		At     time.Time `parquet:"at,timestamp(millisecond)"` // microsecond if not given
//		Cents  int64     `parquet:"price,decimal(2:18)"` // scale and precision
//		Items  []Item    // a list; structs and maps nest too
//		cache  []int     `parquet:"-"`
//	}
//
// A column that is missing or of another type fails the job. A null for a field
// that cannot hold one, or a number that does not fit, is a bad record.
//
// The library parquet-go encodes and decodes pages. Rows are taken apart and put
// together here, by functions made once for the struct: its own reader reflects on
// each row, and fills in zeros for what it cannot find.
package parquet
