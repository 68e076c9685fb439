copy (
  select w, count() from (
    select unnest(split(replace(line, chr(9), ' '), ' ')) as w
    from read_csv(getvariable('source'), columns = {line: 'text'}, auto_detect = false, header = false,
    sep = chr(1), quote = '', escape = '', strict_mode = false, ignore_errors = true)
  ) where w != '' group by w order by w
) to $PART (header false, sep '\t', quote '')
