set preserve_insertion_order = false;
copy (
  select customer, name, city, id, cents from read_csv(getvariable('source')) o join read_csv(getvariable('first')) c using (customer)
) to $PART (header false, sep '\t', quote '')
