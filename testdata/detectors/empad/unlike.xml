<?xml version="1.0" encoding="UTF-8"?>
<root>
  <raw_file filename="scan_x2_y1.raw"/>
  
  <exposure_time>1.5</exposure_time>
  <scan_parameters mode="search"><scan_resolution_x>8</scan_resolution_x><scan_resolution_y>8</scan_resolution_y></scan_parameters>
  <scan_parameters mode="acquire"><scan_resolution_x>1</scan_resolution_x><scan_resolution_y>2</scan_resolution_y></scan_parameters>
</root>
