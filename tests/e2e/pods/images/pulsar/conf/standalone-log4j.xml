<Configuration>
  <Appenders>
    <Console name="out"/>
  </Appenders>
  <Loggers>
    <Root level="warn">
      <AppenderRef ref="out"/>
    </Root>
  </Loggers>
</Configuration>
