copy (
  from read_csv(getvariable('source'), columns = {line: 'text'}, auto_detect = false, header = false,
    sep = chr(1), quote = '', escape = '', strict_mode = false, ignore_errors = true)
  order by line
) to $PART (header false, sep '\x01', quote '')
