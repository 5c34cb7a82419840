<?xml version="1.0" encoding="UTF-8"?>
<catalog>
  <product sku="A-100"><name>Nuts &amp; bolts</name><price>4.20</price></product>
  <product sku="A-200"><name>Crème fraîche</name><price>1.95</price></product>
  <product sku="B-300"><name>Ladder</name><price>on request</price></product>
</catalog>
