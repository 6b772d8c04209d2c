SELECT domain, sku, before, cents FROM (
  SELECT domain, _key AS sku, item ->> 'cents' AS cents,
         lag(item ->> 'cents') OVER (PARTITION BY domain, _key ORDER BY rowid) AS before
  FROM history
) WHERE before != cents;
