<?xml version="1.0" encoding="ISO-8859-1"?>
<root>
  <raw_file filename="scan_x2_y1.raw"/>
  <unit>µm</unit>
  <exposure_time>1.5</exposure_time>
  <scan_parameters mode="acquire"><scan_resolution_x>2</scan_resolution_x><scan_resolution_y>1</scan_resolution_y></scan_parameters>
</root>
