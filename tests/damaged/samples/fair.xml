<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <defaultFairSharePreemptionTimeout>60</defaultFairSharePreemptionTimeout>
  <queue name="teams">
    <weight>3</weight>
    <maxChildResources>50% memory, 25% cpu</maxChildResources>
    <queue name="etl">
      <minResources>4096 mb, 2 vcores</minResources>
      <maxResources>memory-mb=40960, vcores=20</maxResources>
      <maxAMShare>0.3</maxAMShare>
      <minSharePreemptionTimeout>30</minSharePreemptionTimeout>
    </queue>
    <queue name="web">
      <minResources>memory-mb=2048, vcores=1</minResources>
      <maxResources>75%</maxResources>
      <maxRunningApps>4</maxRunningApps>
      <weight>2</weight>
    </queue>
  </queue>
  <user name="ann"><maxRunningApps>2</maxRunningApps></user>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="default" queue="teams"/></rule>
  </queuePlacementPolicy>
</allocations>
