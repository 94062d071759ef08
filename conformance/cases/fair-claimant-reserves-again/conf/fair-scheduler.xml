<?xml version="1.0"?>
<allocations>
  <defaultFairSharePreemptionTimeout>0</defaultFairSharePreemptionTimeout>
  <queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
</allocations>
