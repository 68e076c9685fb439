package conf

// The settings of input formats.
var (
	Maps = declare("mapreduce.job.maps", orAuto(integer(1, MaxMaps)), "auto",
		"The number of map tasks of a job that reads no files, such as teragen. auto is one for each core, and at least 2. A Streaming job cuts its input into about as many splits, and others ignore it.",
		"mapred.map.tasks")

	RecordDelimiter = declare("textinputformat.record.delimiter", separator(0), "",
		"What ends a line of input, in place of LF, CRLF and CR. It is taken literally. CSV ignores it.")
	KeyValueSeparator = declare("mapreduce.input.keyvaluelinerecordreader.key.value.separator", separator(1), "\t",
		"What ends the key of a line, for `KeyValueLines`.", "key.value.separator.in.input.line")
	LinesPerMap = declare("mapreduce.input.lineinputformat.linespermap", integer(1, 1<<31-1), "1",
		"The lines in each task of `NLines(0)`.", "mapred.line.input.format.linespermap")
	RecordLength = declare("fixedlengthinputformat.record.length", integer(0, MaxRecordLength), "0",
		"The bytes in each record of `FixedLength(0)`.")
	MaxWholeFile = declare("mapreduce.input.wholefile.maxlength", integer(1, 1<<31-1), "268435456",
		"The most bytes in a file that `WholeFiles` reads, once it is unpacked.")
	MaxQuoted = declare("mapreduce.input.csv.multiline.maxlength", integer(1, 1<<28), "4194304",
		"The most bytes in a CSV record that has a line end within quotes. A longer one is a bad record.")

	SkipRecords = declare("mapreduce.input.skip.bad.records", boolean, "false",
		"Whether a bad record is skipped, counted and listed, and does not fail the job.")
	SkipFiles = declare("mapreduce.input.skip.bad.files", boolean, "false",
		"Whether a damaged file, or one in another format, is skipped, counted and listed, and does not fail the job.")
)

// MaxMaps is the most that Maps may be.
const MaxMaps = 1_000_000

// MaxRecordLength is the most bytes in a record of fixed length.
const MaxRecordLength = 256 << 20
