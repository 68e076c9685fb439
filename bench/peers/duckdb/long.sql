copy (
  select w, count() from (select unnest(words(line)) as w from lines(longest := 11000000)) where w != '' group by w order by w
) to $PART (header false, sep '\t', quote '')
