-- Made-up tables as an import from CSV leaves them: all text, with no keys. The rules' examples use these and the shop.
CREATE TABLE flights(dest TEXT, day TEXT, delay TEXT, hours TEXT, discount TEXT, class TEXT, extras TEXT);
INSERT INTO flights VALUES
  ('SJU', '1/2/2021', '5', '3.5', '10%', 'Coach', 'wifi;meal'), ('SJU', '12/31/2021', '20', '4.5', '0%', 'Coach', 'wifi'),
  ('ORD', '1/2/2021', '35', '2.5', '50%', 'coach ', 'meal;bag'), ('ORD', '12/31/2021', 'NA', '1.5', '0%', 'First', 'bag'),
  ('LAX', '1/2/2021', 'NA', '5.5', '0%', 'First', 'meal'), ('LAX', '12/31/2021', '8', '6.5', '10%', 'Coach', 'wifi');
CREATE TABLE airports(code TEXT, city TEXT);
INSERT INTO airports VALUES ('ORD', 'Chicago'), ('LAX', 'Los Angeles'), ('BOS', 'Boston');
CREATE TABLE weather(dest TEXT, day TEXT, sky TEXT);
INSERT INTO weather VALUES
  ('SJU', '1/2/2021', 'sun'), ('SJU', '12/31/2021', 'rain'), ('ORD', '1/2/2021', 'rain'), ('ORD', '12/31/2021', 'sun'),
  ('LAX', '1/2/2021', 'sun'), ('LAX', '12/31/2021', 'sun'), ('BOS', '1/2/2021', 'rain');
CREATE TABLE budget(item TEXT, cost TEXT);
INSERT INTO budget VALUES ('Rent', '4'), ('Food', '2'), ('Total', '6');
CREATE TABLE events(body TEXT);
INSERT INTO events VALUES
  ('{"os": "ios", "at": 1700000000000, "app": {"build": 9}}'), ('{"os": "web", "at": 1700100000000, "app": {"build": 10}}');
CREATE TABLE revenue(country TEXT, month TEXT, amount INTEGER, units INTEGER);
INSERT INTO revenue VALUES
  ('Chile', '2024-01', 10, 1), ('Chile', '2024-02', 20, 4), ('Chile', '2024-04', 40, 5),
  ('Kenya', '2024-01', 100, 10), ('Kenya', '2024-02', 110, 10), ('Kenya', '2024-03', 110, 20);
CREATE TABLE tickets(opened TEXT, closed TEXT, due TEXT, state TEXT, effort TEXT, share REAL, fee TEXT);
INSERT INTO tickets VALUES
  ('2026-05-06T08:00:00', '2026-05-07T23:30:00-08:00', '2026-05-09', 'open', '1h 30m', 0.5, '0.00'),
  ('2026-05-06T15:00:00', '2026-05-08T01:00:00+09:00', '2026-05-10', NULL, '45m', 0.25, '1.50'),
  ('2026-05-05T09:00:00', '2026-05-06T01:00:00+09:00', '2026-05-12', 'done', '10h 5m', 0.75, '0.00');
CREATE TABLE scans(basket_id INTEGER, aisle TEXT, week INTEGER);
INSERT INTO scans VALUES (1, 'deli', 1), (1, 'deli', 1), (2, 'deli', 1), (2, 'fish', 1), (3, 'fish', 2), (4, 'wine', 2);
