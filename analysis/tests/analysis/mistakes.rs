//! One example of each mistake that the checks know, on the shop.

/// SQL that runs and is wrong, a part of its warning, and the corrected SQL.
pub const MISTAKES: &[(&str, &str, &str)] = &[
    (
        "SELECT sum(freight) FROM orders o JOIN \"order lines\" l ON l.order_id = o.id",
        "The join to order lines repeats rows of orders, so sum(orders.freight)",
        "SELECT sum(quantity * price) FROM \"order lines\" l JOIN products p ON l.product_id = p.id JOIN orders o ON o.id = order_id",
    ),
    (
        "SELECT country, count(c.id) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY country",
        "Use count(DISTINCT customers.id)",
        "SELECT c.name, count(c.id) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.id",
    ),
    (
        "SELECT c.id, count(*) FROM customers c JOIN orders o ON o.customer_id = c.id JOIN reviews r ON r.customer_id = c.id GROUP BY 1",
        "repeats rows of reviews",
        "SELECT c.id, count(DISTINCT o.id) FROM customers c JOIN orders o ON o.customer_id = c.id JOIN reviews r ON r.customer_id = c.id GROUP BY 1",
    ),
    (
        "SELECT sum(freight) FROM sales",
        "Inside sales, the join to order lines",
        "SELECT land, sum(quantity) FROM sales GROUP BY land",
    ),
    (
        "SELECT id FROM customers WHERE country = 'United States'",
        "Did you mean 'USA'?",
        "SELECT id FROM customers WHERE country = 'USA'",
    ),
    (
        "WITH s AS (SELECT id, land AS l FROM sales) SELECT DISTINCT id FROM s WHERE l IN ('Peru', 'france')",
        "No value of customers.country is 'france'. Did you mean 'France'?",
        "WITH s AS (SELECT id, land AS l FROM sales) SELECT DISTINCT id FROM s WHERE l IN ('Peru', 'France')",
    ),
    (
        "SELECT id FROM products WHERE name LIKE '%creme%'",
        "'Crème brûlée'",
        "SELECT id FROM products WHERE name LIKE '%Crème%'",
    ),
    (
        "SELECT id FROM products WHERE name <> 'drink'",
        "stored in products.kind",
        "SELECT id FROM products WHERE kind <> 'drink'",
    ),
    (
        "SELECT id FROM customers WHERE is_member = 1",
        "'no' or 'yes'",
        "SELECT id FROM customers WHERE is_member = 'yes'",
    ),
    (
        "SELECT name, freight FROM customers c JOIN orders o ON o.id = c.id",
        "Join on orders.customer_id = customers.id",
        "SELECT a.name, b.name FROM customers a JOIN customers b ON a.referred_by = b.id",
    ),
    (
        "SELECT name, stars FROM products p JOIN reviews r ON r.customer_id = p.id",
        "reviews.customer_id refers to customers.id",
        "SELECT o.id, r.id FROM orders o JOIN reviews r USING (customer_id)",
    ),
    (
        "SELECT 1 FROM customers c JOIN products p ON c.name = p.name",
        "no value in common",
        "SELECT c.id, p.id FROM customers c CROSS JOIN products p",
    ),
    (
        "SELECT name, freight FROM customers, orders",
        "Add orders.customer_id = customers.id",
        "SELECT id, freight / whole FROM orders, (SELECT sum(freight) whole FROM orders)",
    ),
    (
        "SELECT count(*) FROM orders WHERE strftime('%Y', placed) = 1997",
        "Compare with the text '1997'",
        "SELECT count(*) FROM orders WHERE strftime('%Y', placed) = '1997'",
    ),
    (
        "SELECT * FROM (SELECT id, strftime('%Y', placed) y FROM orders) WHERE y > 1997",
        "strftime() is text",
        "SELECT * FROM (SELECT id, CAST(strftime('%Y', placed) AS INTEGER) y FROM orders) WHERE y > 1997",
    ),
    (
        "SELECT count(*) FROM orders WHERE placed >= '1998'",
        "read as a number",
        "SELECT count(*) FROM orders WHERE placed >= '1998-01-01'",
    ),
    (
        "SELECT id FROM customers WHERE last_seen < '2024-01-01'",
        "unixepoch",
        "SELECT id FROM customers WHERE last_seen < unixepoch('2024-01-01')",
    ),
    (
        "SELECT id, date(last_seen) FROM customers",
        "'unixepoch'",
        "SELECT id, date(last_seen, 'unixepoch') FROM customers",
    ),
    (
        "SELECT id, strftime('%Y', born) FROM customers",
        "not YYYY-MM-DD",
        "SELECT id, substr(born, -4) FROM customers",
    ),
    (
        "SELECT count(*) FROM orders WHERE placed BETWEEN '1997-01-01' AND '1997-03-31'",
        "leaves out the rows of that day",
        "SELECT count(*) FROM orders WHERE date(placed) BETWEEN '1997-01-01' AND '1997-03-31'",
    ),
    (
        "SELECT sum(shipped IS NULL) / count(*) FROM orders",
        "Integer division",
        "SELECT 1.0 * sum(shipped IS NULL) / count(*), max(id) / 10 * 10 FROM orders",
    ),
    (
        "SELECT avg(shipped - placed) FROM orders",
        "julianday(a) - julianday(b)",
        "SELECT avg(julianday(shipped) - julianday(placed)) FROM orders",
    ),
    (
        "SELECT name FROM customers ORDER BY points",
        "sorts before",
        "SELECT name FROM customers ORDER BY CAST(points AS INTEGER)",
    ),
    ("SELECT min(born) FROM customers", "does not sort by time", "SELECT min(placed) FROM orders"),
    (
        "SELECT name FROM customers WHERE id NOT IN (SELECT referred_by FROM customers)",
        "Add WHERE referred_by IS NOT NULL",
        "SELECT name FROM customers WHERE id NOT IN (SELECT referred_by FROM customers WHERE referred_by IS NOT NULL)",
    ),
    (
        "SELECT id FROM orders WHERE shipped = NULL",
        "Use IS NULL",
        "SELECT id FROM orders WHERE shipped IS NULL",
    ),
    (
        "SELECT name, sum(quantity) FROM products p JOIN \"order lines\" ON product_id = p.id GROUP BY name",
        "those called 'Tea'. Group by products.id",
        "SELECT name, sum(quantity) FROM products p JOIN \"order lines\" ON product_id = p.id GROUP BY p.id",
    ),
    (
        "SELECT name FROM products ORDER BY price DESC LIMIT 1",
        "cuts through a tie",
        "SELECT name FROM products ORDER BY price DESC LIMIT 2",
    ),
    (
        "SELECT name FROM products ORDER BY price LIMIT 1",
        "NULL sorts lowest",
        "SELECT name FROM products ORDER BY price NULLS LAST LIMIT 1",
    ),
    (
        "SELECT kind, count(*) n FROM products GROUP BY kind ORDER BY n DESC LIMIT 1",
        "the next row also has 2",
        "SELECT kind, count(*) n FROM products GROUP BY kind ORDER BY n DESC, kind LIMIT 1",
    ),
    (
        "SELECT kind, name, count(*) FROM products GROUP BY kind",
        "arbitrary row",
        "SELECT kind, name, max(price) FROM products GROUP BY kind",
    ),
    (
        "SELECT id FROM orders WHERE placed > date('now', '-1 year')",
        "its values run from '1997-01-05 09:00:00' to '1998-05-06 18:00:00'",
        "SELECT id FROM orders WHERE placed > date((SELECT max(placed) FROM orders), '-1 year')",
    ),
    (
        "SELECT id FROM orders WHERE customer_id = (SELECT id FROM customers WHERE country = 'USA')",
        "several values",
        "SELECT id FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE country = 'USA')",
    ),
    (
        "SELECT id FROM customers WHERE is_member = 'no' AND country = 'USA' OR country = 'France'",
        "AND binds before OR",
        "SELECT id FROM customers WHERE is_member = 'no' AND (country = 'USA' OR country = 'France')",
    ),
    (
        "SELECT DISTINCT o.id FROM orders o JOIN \"order lines\" ON order_id = o.id JOIN products p ON p.id = product_id WHERE kind <> 'drink'",
        "use NOT EXISTS",
        "SELECT o.id FROM orders o JOIN customers c ON c.id = customer_id WHERE country <> 'USA'",
    ),
    (
        "SELECT name, count(*) FROM customers c LEFT JOIN orders o ON customer_id = c.id GROUP BY c.id",
        "Use count(orders.id)",
        "SELECT name, count(o.id) FROM customers c LEFT JOIN orders o ON customer_id = c.id GROUP BY c.id",
    ),
    (
        "SELECT name, count(o.id) FROM customers c LEFT JOIN orders o ON customer_id = c.id WHERE freight > 6 GROUP BY c.id",
        "Move it into ON",
        "SELECT name FROM customers c LEFT JOIN orders o ON customer_id = c.id WHERE o.id IS NULL",
    ),
    (
        "SELECT name FROM customers c JOIN orders ON customer_id = c.id",
        "a join repeats them",
        "SELECT DISTINCT name FROM customers c JOIN orders ON customer_id = c.id",
    ),
    (
        "WITH o AS (SELECT * FROM orders WHERE freight > 0) SELECT sum(freight + quantity) FROM o JOIN \"order lines\" ON order_id = id",
        "repeats rows of o",
        "SELECT sum(CASE WHEN kind = 'drink' THEN quantity END), sum(kind = 'sweet') FROM \"order lines\" JOIN products ON product_id = id",
    ),
    (
        "WITH s AS (SELECT * FROM sales) SELECT sum(coalesce(freight, 0)) FROM s",
        "Aggregate orders itself",
        "SELECT sum(freight) FROM sales WHERE quantity = 6",
    ),
    (
        "SELECT id FROM orders WHERE placed > 1998-01-01",
        "in quotes",
        "SELECT id FROM orders WHERE placed > '1998-01-01' AND freight < '9'",
    ),
    (
        "SELECT id FROM orders WHERE freight * 2 < '15'",
        "Leave out the quotes",
        "SELECT id FROM orders WHERE strftime('%Y', placed) - 1 = 1997",
    ),
    (
        "SELECT id FROM orders WHERE placed > '01/01/1998'",
        "in the same form",
        "SELECT id FROM orders WHERE placed > '1998-01-01 10:00'",
    ),
    (
        "SELECT id FROM orders WHERE strftime('%m', placed) IN ('1', '02')",
        "write '01'",
        "SELECT id FROM orders WHERE strftime('%w', placed) = '0'",
    ),
    (
        "SELECT id FROM orders WHERE placed <= '1997-03'",
        "that month",
        "SELECT id FROM orders WHERE placed < '1997-04'",
    ),
    (
        "SELECT id FROM orders WHERE placed <= date('1997-04-01', '-1 day')",
        "that day",
        "SELECT id FROM orders WHERE placed <= date('1997-04-02')",
    ),
    (
        "SELECT id, CAST(placed AS DATE) FROM orders",
        "no date type",
        "SELECT id, (CAST(strftime('%m', placed) AS INTEGER) + 2) / 3 FROM orders",
    ),
    (
        "SELECT CAST(sum(stars) AS DECIMAL(9, 2)) / count(*) FROM reviews",
        "Integer division",
        "SELECT last_seen / 60, last_seen % 60 FROM customers",
    ),
    (
        "SELECT b - a FROM (SELECT min(placed) a, max(placed) b FROM orders)",
        "julianday",
        "SELECT id FROM customers WHERE name NOT LIKE '%test%'",
    ),
    (
        "SELECT printf('%.2f', freight) f FROM orders ORDER BY f",
        "Sort by the number",
        "SELECT printf('%.2f', freight) FROM orders ORDER BY freight",
    ),
    (
        "SELECT id FROM customers WHERE country IN (SELECT country FROM orders)",
        "orders has no column country",
        "SELECT id FROM customers WHERE (is_member = 'no' AND country = 'USA') OR country = 'France'",
    ),
    (
        "SELECT customer_id FROM orders GROUP BY 1 HAVING freight > 15 OR count(*) = 1",
        "arbitrary row",
        "SELECT customer_id FROM orders GROUP BY 1 HAVING sum(freight) > 15",
    ),
    ("SELECT id FROM customers WHERE country = 'Peru' AND is_member = 'yes'", "no rows", "SELECT 1 WHERE 0"),
];
