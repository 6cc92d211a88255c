<Configuration>
<BadPixelMap Rows="32" Columns="32">
<Defect Row="4"/>
</BadPixelMap>
<BadPixelMap Rows="8" Columns="8" Binning="4"/>
<BadPixelMap Rows="16" Columns="16" Binning="2">
<Defect Row="3"/>
<Defect Columns="9-10"/>
<Defect Column="5" Row="6"/>
<Defect Row="15"/>
</BadPixelMap>
</Configuration>
