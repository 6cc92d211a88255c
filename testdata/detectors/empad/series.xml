<?xml version="1.0" encoding="UTF-8"?>
<root>
  <raw_file filename="scan_x2_y1.raw"/>
  <type>series</type><count>2</count>
  <exposure_time>1.5</exposure_time>
</root>
