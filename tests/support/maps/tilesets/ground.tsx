<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.8" name="ground" tilewidth="16" tileheight="16" spacing="1" margin="2" tilecount="12" columns="4">
 <image source="ground.png" width="71" height="54"/>
 <tile id="4" type="Rock">
  <properties>
   <property name="solid" type="bool" value="true"/>
   <property name="weight" type="int" value="9"/>
  </properties>
 </tile>
 <tile id="5">
  <properties>
   <property name="opaque" type="bool" value="false"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="6">
  <properties>
   <property name="opaque" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="8">
  <animation>
   <frame tileid="8" duration="200"/>
   <frame tileid="9" duration="300"/>
  </animation>
 </tile>
</tileset>
