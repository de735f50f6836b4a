-- What SQL needs to know of the clients. derive/schema.py fills in each name after a colon, from their registry.

CREATE VIEW unchecked_modes AS
SELECT column1 AS client, column2 AS mode FROM (VALUES :unchecked_modes);
