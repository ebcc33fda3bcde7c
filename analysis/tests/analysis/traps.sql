-- Made-up tables on which SQL runs without an error, and gives a wrong answer.
CREATE TABLE x(invoice_id TEXT, day TEXT, a INT);
INSERT INTO x(invoice_id, day) VALUES ('INV-101','1/16/2019'),('INV-102','1/17/2019'),('INV-103','1/15/2019'),('INV-104','1/16/2019'),('INV-105','1/17/2019'),('INV-106','1/15/2019');
CREATE TABLE y(invoice_id TEXT, day TEXT, b INT);
INSERT INTO y(invoice_id, day) SELECT invoice_id, '2019-01-' || substr(day,3,2) || ' 00:00:00' FROM x WHERE rowid <= 4;
CREATE TABLE sent(camp INT, hh INT);
INSERT INTO sent VALUES (1,1),(1,2),(1,3),(1,4),(2,1),(2,2);
CREATE TABLE red(camp INT, hh INT);
INSERT INTO red VALUES (1,1),(1,1),(1,1),(2,2);
CREATE TABLE u(d TEXT);
INSERT INTO u VALUES ('5'),('100'),('20'),('NA'),('NA');
CREATE TABLE demo(hh INTEGER PRIMARY KEY, income TEXT);
INSERT INTO demo VALUES (1,'15-24K'),(2,'100-124K'),(3,'Under 15K');
CREATE TABLE tx(hh INT, week INT, basket INT);
INSERT INTO tx VALUES (1,1,1),(2,1,2),(4,1,3),(3,2,4),(1,2,5),(1,2,5),(5,2,6),(6,2,7);
CREATE TABLE m(country TEXT, month TEXT, rev INT);
INSERT INTO m VALUES ('AR','2024-01',10),('AR','2024-02',20),('AR','2024-04',30),('BR','2024-01',100),('BR','2024-02',110),('BR','2024-03',120);
CREATE TABLE log(line);
INSERT INTO log VALUES ('{"ts":1446249499322,"n":9,"z":{"a.org":1}}'),('{"ts":1446249504322,"n":10,"z":{"a.org":2}}');
CREATE TABLE sheet(label TEXT, rev INT);
INSERT INTO sheet VALUES ('a',10),('b',20),('c',30),('d',45),('Grand Total',105);
CREATE TABLE e(iso TEXT, day TEXT, zoned TEXT, mixed TEXT, state TEXT);
INSERT INTO e VALUES
  ('2026-05-06T08:00:00','2019-03-01','2025-03-01T23:30:00-08:00','20150102230000','open'),
  ('2026-05-06T15:00:00','2020-05-22','2025-03-02T01:00:00+09:00','2015-12-01 10:59:00',NULL),
  ('2026-05-05T09:00:00','2021-01-05','2025-02-01T01:00:00+09:00','20150302230000','done');
