<?xml version="1.0"?>
<allocations>
  <queue name="etl">
    <weight>3</weight>
  </queue>
  <queue name="adhoc">
    <weight>1</weight>
  </queue>
  <queue name="science">
    <weight>1</weight>
    <maxResources>50%</maxResources>
  </queue>
</allocations>
