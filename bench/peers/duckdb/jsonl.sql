copy (
  select customer, count(), sum(cents) from read_ndjson(getvariable('source'), columns = {customer: 'bigint', cents: 'bigint'}) group by all order by customer
) to $PART (header false, sep '\t')
