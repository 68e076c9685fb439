copy (from lines() order by line) to $PART (header false, sep '\x01', quote '')
