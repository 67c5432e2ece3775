<!-- Pulsar's POMs name other repositories too. Ask none but Maven Central. -->
<settings>
  <mirrors>
    <mirror>
      <id>none</id>
      <mirrorOf>*,!central</mirrorOf>
      <url>file:///none</url>
    </mirror>
  </mirrors>
</settings>
