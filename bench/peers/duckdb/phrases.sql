copy (
  select w, count() from (select unnest(split(replace(line, '。', '，'), '，')) as w from lines()) where w != '' group by w order by w
) to $PART (header false, sep '\t', quote '')
