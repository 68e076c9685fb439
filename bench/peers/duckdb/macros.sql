create macro lines(longest := 2000000) as table
  from read_csv(getvariable('source'), columns = {line: 'text'}, auto_detect = false, header = false,
    sep = chr(1), quote = '', escape = '', strict_mode = false, ignore_errors = true, max_line_size = longest);
create macro words(line) as split(replace(line, chr(9), ' '), ' ');
