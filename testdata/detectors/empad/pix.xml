<?xml version="1.0" encoding="UTF-8"?>
<root>
  <raw_file filename="scan_x2_y1.raw"/>
  <pix_x>2</pix_x><pix_y>1</pix_y>
  <exposure_time>1.5</exposure_time>
  <scan_parameters mode="search"><scan_resolution_x>8</scan_resolution_x><scan_resolution_y>8</scan_resolution_y></scan_parameters>
  <scan_parameters mode="acquire"><scan_resolution_x>64</scan_resolution_x><scan_resolution_y>64</scan_resolution_y></scan_parameters>
</root>
