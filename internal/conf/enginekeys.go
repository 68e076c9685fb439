package conf

import "os"

// The settings of a job's side files, shuffle and output folders.
var (
	SideFiles = declare("mapreduce.job.cache.files", list, "",
		"Files that every task can read, each perhaps followed by #NAME. `-files` sets it.", "mapred.cache.files", "tmpfiles")
	SideArchives = declare("mapreduce.job.cache.archives", list, "",
		"Archives that every task can read, unpacked. `-archives` sets it.", "mapred.cache.archives", "tmparchives")
	CompressShuffle = declare("mapreduce.map.output.compress", oneOf("auto", "true", "false"), "auto",
		"Whether spilled and shuffled records are compressed, where they shrink by a quarter or more. auto does so from 4 GiB of input.",
		"mapred.compress.map.output")
	OpenFiles = declare("mapreduce.output.open.files", integer(1, 1024), "32",
		"How many files a task keeps open for an output whose records choose their folders.")
)

// ScratchFolders returns the folders for a client's temporary files, and never none.
func ScratchFolders(s *Settings) []string {
	if dirs := ScratchDirs.Get(s); len(dirs) > 0 {
		return dirs
	}
	return []string{os.TempDir()}
}
