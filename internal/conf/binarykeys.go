package conf

import (
	"strings"
)

// The settings of compressed output, of the binary formats and of "bobbin fs".
var (
	CompressOutput = declare("mapreduce.output.fileoutputformat.compress", boolean, "false",
		"Whether text and SequenceFile output is compressed. Text parts gain the codec's suffix.", "mapred.output.compress")
	OutputCodec = declare("mapreduce.output.fileoutputformat.compress.codec", kind[string]{codecName.accepts + ", or Hadoop's class for one", ParseCodec}, "deflate",
		"The codec of compressed output.", "mapred.output.compression.codec")
	CompressionType = declare("mapreduce.output.fileoutputformat.compress.type", oneOf("none", "record", "block"), "record",
		"What a compressed SequenceFile packs at a time: nothing, each value, or a block of records, which is far smaller and faster.",
		"mapred.output.compression.type")
	SequenceBlock = declare("io.seqfile.compress.blocksize", integer(1, 256<<20), "1000000",
		"The bytes of keys and values that a SequenceFile compresses as one block.")
	ParquetCodec = declare("parquet.compression", oneOf("snappy", "gzip", "zstd", "lz4_raw", "brotli", "uncompressed"), "snappy",
		"The codec of Parquet output.")
	ParquetBlock = declare("parquet.block.size", integer(1<<10, 1<<30), "33554432",
		"The bytes of rows, before compression, that a task holds for all its open Parquet files. Past it, the file with the most writes a row group.")
	TrashInterval = declare("fs.trash.interval", minutes, "0",
		"If over 0, `bobbin fs -rm` moves files to `.Trash` in the user's home, as it does where the namenode keeps a trash. Only a namenode empties one.")
)

// CodecPackage starts the names of Hadoop's codecs.
const CodecPackage = "org.apache.hadoop.io.compress."

var codecName = oneOf("gzip", "bzip2", "zstd", "deflate", "snappy", "lz4")

// ParseCodec returns a codec's short name, given that or its class in Hadoop.
func ParseCodec(name string) (string, error) {
	name = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), CodecPackage), "codec")
	switch name {
	case "default":
		name = "deflate"
	case "zstandard":
		name = "zstd"
	}
	return codecName.parse(name)
}
