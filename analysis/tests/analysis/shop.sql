-- A small made-up database, with the traps that real ones have.
CREATE TABLE customers(
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT, referred_by INTEGER REFERENCES customers,
  is_member TEXT, born TEXT, points TEXT, last_seen INTEGER);
INSERT INTO customers VALUES
  (1, 'Zoë Ålund', 'USA', NULL, 'yes', '3 May 1990', '9', 1700000000),
  (2, 'Ben', 'USA', 1, 'no', '14 April 1985', '10', 1710000000),
  (3, 'Cai', 'France', 1, 'yes', '1 June 2001', '250', 1720000000),
  (4, 'Dee', 'Peru', 2, 'no', '9 March 1970', '31', 1730000000);
CREATE TABLE products(id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT, price REAL);
INSERT INTO products VALUES
  (1, 'Crème brûlée', 'sweet', 4.5), (2, 'Tea', 'drink', 2), (3, 'Tea', 'drink', 3), (4, 'Scone', 'sweet', NULL),
  (5, 'Pie', 'savoury', 4.5);
CREATE TABLE orders(
  id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers(id), placed DATETIME, shipped DATETIME, freight REAL);
INSERT INTO orders VALUES
  (1, 1, '1997-01-05 09:00:00', '1997-01-09 09:00:00', 10), (2, 1, '1997-03-31 15:30:00', '1997-04-20 08:00:00', 20),
  (3, 2, '1998-02-01 12:00:00', '1998-02-03 12:00:00', 5), (4, 3, '1998-05-06 18:00:00', NULL, 7);
CREATE INDEX orders_by_customer ON orders(customer_id);
CREATE TABLE "order lines"(
  order_id INTEGER REFERENCES orders, product_id INTEGER REFERENCES products, quantity INTEGER,
  PRIMARY KEY (order_id, product_id));
INSERT INTO "order lines" VALUES (1, 1, 2), (1, 2, 1), (2, 3, 4), (2, 1, 1), (3, 2, 6), (4, 5, 1);
CREATE TABLE reviews(id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, stars INTEGER);
INSERT INTO reviews VALUES (1, 1, 5), (2, 1, 3), (3, 3, 4);
CREATE VIEW sales AS
  SELECT o.id, o.freight, l.quantity, c.country AS land
  FROM orders o JOIN "order lines" l ON l.order_id = o.id JOIN customers c ON c.id = o.customer_id;
